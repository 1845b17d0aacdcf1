package server

import (
	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/node/command"
)

func (s *Server) getKeysAndFlags(_ *client, call *command.Call) error {
	r, places, err := s.findKeys(call.Args[2:])
	if err != nil {
		return err
	}
	needs := needsOf(r.command).given(r)
	call.Reply.Array(len(places))
	for i, place := range places {
		call.Reply.Array(2)
		call.Reply.Bulk(r.args[place])
		writeSimpleSet(call.Reply, "", keyFlags(r.command.Name, i == 0, needs.first))
		needs.first = needs.others
	}
	return nil
}

// keyFlags spells out, in Redis's words, what a command does with its first key or with another.
func keyFlags(name string, first bool, needs acl.Access) []string {
	flags := []string{"RW"}
	switch {
	case among(name, "pfcount pfdebug"):
	case needs&acl.Write == 0:
		flags[0] = "RO"
	case among(name, "del unlink"):
		flags[0] = "RM"
	case needs == acl.Write && among(name, `set setex psetex setnx mset msetnx msetex restore restore-asking rename renamenx copy sort bitop
		georadius georadiusbymember geosearchstore sdiffstore sinterstore sunionstore zdiffstore zinterstore zunionstore zrangestore`):
		flags[0] = "OW"
	}
	if needs&acl.Read != 0 {
		flags = append(flags, "access")
	}
	if needs&acl.Write != 0 {
		flags = append(flags, changesOf(name, first)...)
	}
	return flags
}

func changesOf(name string, first bool) []string {
	const moves = "blmove brpoplpush lmove rpoplpush smove renamenx"
	switch {
	case first && (name == "rename" || among(name, moves)), among(name, `del unlink getdel migrate hdel hgetdel srem spop
		lpop rpop blpop brpop lmpop blmpop lrem ltrim zpopmin zpopmax bzpopmin bzpopmax zmpop bzmpop zrem zremrangebylex zremrangebyrank
		zremrangebyscore xdel xdelex xtrim xautoclaim xgroup|delconsumer xgroup|destroy`):
		return []string{"delete"}
	case among(name, moves), among(name, `append setnx msetnx hsetnx sadd linsert lpush lpushx rpush rpushx pfadd pfmerge
		xgroup|create xgroup|createconsumer`):
		return []string{"insert"}
	case name == "xackdel":
		return []string{"update", "delete"}
	default:
		return []string{"update"}
	}
}
