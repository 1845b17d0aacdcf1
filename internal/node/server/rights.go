package server

import (
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/node/command"
)

// This file says what each command needs of a user. The facts are Redis's.

// groupCategories gives the ACL category of each group that has one.
var groupCategories = map[string]string{
	"generic": "keyspace", "string": "string", "list": "list", "set": "set", "sorted-set": "sortedset", "hash": "hash",
	"bitmap": "bitmap", "hyperloglog": "hyperloglog", "geo": "geo", "stream": "stream",
	"pubsub": "pubsub", "connection": "connection", "transactions": "transaction", "scripting": "scripting",
}

// subjects returns the categories that a command's flags do not give.
func subjects(cmd *command.Command) []string {
	switch parent, _, _ := strings.Cut(cmd.Name, "|"); {
	case parent == "command", among(cmd.Name, "asking readonly readwrite wait waitaof"):
		return []string{"connection"}
	case cmd.Subcommands != nil, cmd.Name == "pubsub|help":
		return nil // A parent's categories would reach all of its subcommands.
	case among(cmd.Name, "flushall flushdb swapdb keys migrate restore restore-asking picket|import"):
		return []string{"keyspace", "dangerous"}
	case among(cmd.Name, "sort sort_ro"):
		return []string{"set", "sortedset", "list", "dangerous"}
	case among(cmd.Name, "lastsave role"):
		return []string{"admin", "dangerous"}
	case cmd.Name == "dbsize":
		return []string{"keyspace"}
	case cmd.Name == "info":
		return []string{"dangerous"}
	default:
		return []string{groupCategories[cmd.Group]}
	}
}

func among(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

// categories returns a command's ACL categories, in Redis's order.
func categories(cmd *command.Command) []string {
	has := func(flag command.Flags) bool { return cmd.Flags&flag != 0 }
	byFlag := map[string]bool{
		"write": has(command.Write), "read": has(command.ReadOnly) && cmd.Group != "scripting", "blocking": has(command.Blocking),
		"admin": has(command.Admin), "dangerous": has(command.Admin), "fast": has(command.Fast), "slow": !has(command.Fast),
	}
	others := subjects(cmd)
	return slices.DeleteFunc(acl.Categories(), func(name string) bool { return !byFlag[name] && !slices.Contains(others, name) })
}

// ruledBy names the command of Redis whose rules also cover one of Picket's own, which does the same job.
func ruledBy(name string) string {
	switch name {
	case "picket|found", "picket|fence", "picket|promote", "picket|follow":
		return "slaveof"
	case "picket|greet":
		return "psync"
	case "picket|import":
		return "restore-asking"
	default:
		return ""
	}
}

// keyNeeds is what a command does with its first key, and with the others.
type keyNeeds struct{ first, others acl.Access }

// needsOf takes any write to read its keys too, unless it is known to return nothing of their values.
func needsOf(cmd *command.Command) keyNeeds {
	const both = acl.Read | acl.Write
	switch name := cmd.Name; {
	case among(name, `exists hexists hlen hstrlen llen scard sismember strlen touch type watch xlen zcard memory|usage
		object|encoding object|freq object|idletime object|refcount`):
		return keyNeeds{}
	case among(name, `append del unlink expire expireat pexpire pexpireat persist restore restore-asking picket|import
		set setex psetex setnx setrange mset msetnx msetex linsert lpush lpushx rpush rpushx lrem lset ltrim
		hdel hset hmset hsetnx hsetex hexpire hexpireat hpexpire hpexpireat hpersist sadd srem pfadd geoadd
		zadd zrem zremrangebylex zremrangebyrank zremrangebyscore xadd xack xackdel xautoclaim xclaim xdel xdelex xsetid xtrim`),
		strings.HasPrefix(name, "xgroup|"):
		return keyNeeds{acl.Write, acl.Write}
	case among(name, "bitop geosearchstore sdiffstore sinterstore sunionstore zdiffstore zinterstore zunionstore zrangestore"):
		return keyNeeds{acl.Write, acl.Read}
	case among(name, "blmove brpoplpush lmove rpoplpush rename renamenx smove"):
		return keyNeeds{both, acl.Write}
	case among(name, "copy sort georadius georadiusbymember"):
		return keyNeeds{acl.Read, acl.Write}
	case name == "pfmerge":
		return keyNeeds{both, acl.Read}
	case cmd.Flags&command.ReadOnly != 0, among(name, "xreadgroup pfdebug eval_ro evalsha_ro fcall_ro"):
		return keyNeeds{acl.Read, acl.Read}
	default:
		return keyNeeds{both, both}
	}
}

// given adjusts the needs of the commands whose options decide them.
func (n keyNeeds) given(r request) keyNeeds {
	switch r.command.Name {
	case "set":
		if slices.ContainsFunc(r.args[3:], func(arg []byte) bool { return command.Is(arg, "get") }) {
			n.first |= acl.Read
		}
	case "bitfield":
		if onlyReadsBits(r.args[2:]) {
			n.first = acl.Read
		}
	}
	return n
}

func onlyReadsBits(operations [][]byte) bool {
	for len(operations) > 0 {
		switch {
		case len(operations) >= 3 && command.Is(operations[0], "get"):
			operations = operations[3:]
		case len(operations) >= 2 && command.Is(operations[0], "overflow"):
			operations = operations[2:]
		default:
			return false
		}
	}
	return true
}

// ask describes a command to the ACL. The result is valid until the next call.
func (a *access) ask(r request) acl.Request {
	asked := acl.Request{Command: r.command.Name, Args: r.args[1:]}
	a.places, a.keys = a.places[:0], a.keys[:0]
	if cap(a.places) > keptArgs {
		a.places, a.keys = nil, nil
	}
	switch asked.Command {
	case "publish", "spublish":
		asked.Channels = asked.Args[:1]
	case "subscribe", "ssubscribe", "psubscribe":
		asked.Channels, asked.Patterns = asked.Args, asked.Command == "psubscribe"
	case "sunsubscribe": // Its channels stand where keys do.
	case "picket|import":
		for place := importKeysAt; place < len(r.args); place += 3 {
			a.places = append(a.places, place)
		}
	default:
		// A command whose keys cannot be found fails before it touches any.
		a.places, _ = r.command.KeyPlaces(a.places, r.args)
	}
	needs := a.needs[r.command.ID].given(r)
	for _, place := range a.places {
		a.keys = append(a.keys, acl.Key{At: place - 1, Needs: needs.first})
		needs.first = needs.others
	}
	asked.Keys = a.keys
	return asked
}
