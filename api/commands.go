package api

import "slices"

const (
	askCommand  = "sentinel|is-master-down-by-addr"
	viewCommand = "sentinel|picket-view"
)

// allCommands lists each command before its subcommands.
func allCommands() []command {
	return slices.Concat(plainCommands(), sentinelCommands(), clientCommands(), aclCommands(), commandCommands())
}

func plainCommands() []command {
	const login = beforeLogin | anywhere | fast | allowBusy | connection
	const listening = whileSubscribed | pubSub | anywhere
	return []command{
		{"auth", -2, login, (*client).auth, "[<user>] <password>", "Log in."},
		{"hello", -1, login, (*client).hello, "[2|3 [AUTH <user> <password>] [SETNAME <name>]]", "Choose the protocol, log in, and describe the server."},
		{"info", -1, anyState | dangerous | varies | toAllShards | specialMerge, (*client).info, "[<section> ...]", "Show facts and counters."},
		{"ping", -1, whileSubscribed | amongVotes | fast | connection | toAllShards | allSucceed, (*client).ping, "[<text>]", "Check that the supervisor answers."},
		{"psubscribe", -2, listening | denyOOM | namesPatterns, byPattern.subscribe, "<pattern> ...", "Receive the events whose names match."},
		{"publish", 3, amongVotes | pubSub | anyState | fast | publishes, (*client).hearHello, "<channel> <text>", "Deliver another supervisor's hello."},
		{"punsubscribe", -1, listening, byPattern.unsubscribe, "[<pattern> ...]", "Give up patterns."},
		{"role", 1, anywhere | fast | adminCategory, (*client).role, "", "Say that this is a supervisor, and of which groups."},
		{"shutdown", -1, admin | anywhere | noMulti | allowBusy | controlled, (*client).shutdown, "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", "Stop the supervisor."},
		{"subscribe", -2, listening | denyOOM | namesChannels, byChannel.subscribe, "<event> ...", "Receive events by name."},
		{"unsubscribe", -1, listening, byChannel.unsubscribe, "[<event> ...]", "Give up events."},
	}
}

func sentinelCommands() []command {
	const group, question = "<group>", "<ip> <port> <epoch> <candidate-id>|*"
	const peer, control = admin | amongVotes, admin | controlled
	return []command{
		{"sentinel", -2, admin, nil, "", "Ask about groups, and change how they are supervised."},
		{"sentinel|ckquorum", 3, admin, (*client).checkQuorum, group, "Say whether enough supervisors are up for a failover."},
		{"sentinel|config", -4, control, (*client).config, "GET <pattern> ... | SET <name> <value> ...", "Show or change the supervisor's own settings."},
		{"sentinel|debug", -2, control, (*client).debug, "[<timer> <milliseconds> ...]", "Show timers, or change them until a restart."},
		{"sentinel|failover", -3, admin, (*client).switchover, group + " [COORDINATED] [TO <host> <port>] [ACCEPT-DATA-LOSS]", "Start a switchover to another primary."},
		{"sentinel|flushconfig", 2, control, (*client).flushState, "", "Write the state file."},
		{"sentinel|get-master-addr-by-name", 3, admin, (*client).primaryAddr, group, "Show the primary's host and port."},
		{"sentinel|get-primary-addr-by-name", 3, admin, (*client).primaryAddr, group, "The same as GET-MASTER-ADDR-BY-NAME."},
		{"sentinel|info-cache", -3, admin, (*client).cachedInfo, group + " ...", "Show each node's last INFO, and its age."},
		{askCommand, 6, peer, (*client).ask, question, "Say whether a primary is down, and vote if a candidate is named."},
		{"sentinel|is-primary-down-by-addr", 6, peer, (*client).ask, question, "The same as IS-MASTER-DOWN-BY-ADDR."},
		{"sentinel|master", 3, admin, (*client).primary, group, "Describe the group and its primary."},
		{"sentinel|masters", 2, admin, (*client).primaries, "", "Describe every group and its primary."},
		{"sentinel|monitor", 6, control, (*client).monitor, group + " <host> <port> <quorum>", "Start supervising a group."},
		{"sentinel|myid", 2, peer, (*client).myID, "", "Show this supervisor's ID."},
		{"sentinel|pending-scripts", 2, control, (*client).scripts, "", "List the scripts that are running or waiting."},
		{"sentinel|picket-add", -6, admin | shared, (*client).addShared, group + " <host> <port> <quorum> [<option> <value> ...]", "Have every supervisor start supervising a group."},
		{"sentinel|picket-checkup", -2, control, (*client).checkup, "[<group>]", "Try a save, check the nodes' permissions, and describe it all in JSON."},
		{"sentinel|picket-consent", 4, peer, (*client).consent, group + " <id>", "Say whether a voter may be forgotten."},
		{eventsCommand, -3, admin, (*client).events, "<id>|0 [WAIT]", "Show the events after one, in JSON."},
		{historyCommand, 2, admin, (*client).failovers, "", "Show the recent failovers, in JSON."},
		{"sentinel|picket-forget", 4, control, (*client).forget, group + " <id>", "Remove a retired supervisor from the group's voters."},
		{"sentinel|picket-receipt", 4, admin | shared, (*client).receipt, group + " <stamp>", "Say how far a change for every supervisor has spread, in JSON."},
		{"sentinel|picket-remove", 3, admin | shared, (*client).removeShared, group, "Have every supervisor stop supervising a group."},
		{"sentinel|picket-set", -5, admin | shared, (*client).setShared, group + " <option> <value> ...", "Change a group's settings on every supervisor."},
		{"sentinel|picket-status", -2, admin, (*client).status, "[<group>]", "Describe one group or all, in JSON."},
		{viewCommand, -2, peer, (*client).view, "[<group>]", "Show this supervisor's identity and what it believes about a group."},
		{"sentinel|primaries", 2, admin, (*client).primaries, "", "The same as MASTERS."},
		{"sentinel|primary", 3, admin, (*client).primary, group, "The same as MASTER."},
		{"sentinel|remove", 3, control, (*client).remove, group, "Stop supervising a group."},
		{"sentinel|replicas", 3, admin, (*client).replicas, group, "Describe the group's replicas."},
		{"sentinel|reset", 3, control, (*client).reset, "<pattern>", "Discover afresh the replicas and supervisors of the groups that match."},
		{"sentinel|sentinels", 3, admin, (*client).peers, group, "Describe the group's other supervisors."},
		{"sentinel|set", -5, control, (*client).set, group + " <option> <value> ...", "Change a group's settings."},
		{"sentinel|simulate-failure", -3, control, (*client).simulateFailure, "CRASH-AFTER-ELECTION|CRASH-AFTER-PROMOTION|HELP ...", "End the process at a step of a failover."},
		{"sentinel|slaves", 3, admin, (*client).replicas, group, "The same as REPLICAS."},
		helpCommand("sentinel", 0),
	}
}

// ruledBy names the subcommand of Redis's Sentinel whose ACL rules cover one that it lacks.
func ruledBy(name string) string {
	return map[string]string{
		"sentinel|get-primary-addr-by-name": "sentinel|get-master-addr-by-name",
		"sentinel|is-primary-down-by-addr":  askCommand,
		"sentinel|picket-checkup":           "sentinel|flushconfig",
		"sentinel|picket-consent":           askCommand,
		viewCommand:                         askCommand,
		"sentinel|picket-forget":            "sentinel|reset",
		eventsCommand:                       "sentinel|masters",
		historyCommand:                      "sentinel|masters",
		"sentinel|picket-add":               "sentinel|monitor",
		"sentinel|picket-remove":            "sentinel|remove",
		"sentinel|picket-set":               "sentinel|set",
		"sentinel|picket-receipt":           "sentinel|masters",
		"sentinel|picket-status":            "sentinel|masters",
		"sentinel|primaries":                "sentinel|masters",
		"sentinel|primary":                  "sentinel|master",
	}[name]
}

func clientCommands() []command {
	const own, others = anywhere | connection, anywhere | connection | admin
	const tracking = "ON|OFF [REDIRECT <id>] [BCAST] [PREFIX <prefix> ...] [OPTIN] [OPTOUT] [NOLOOP]"
	return []command{
		{"client", -2, 0, nil, "", "Inspect and control connections."},
		{"client|caching", 3, own, (*client).caching, "YES|NO", "Opt the next command in or out of tracking."},
		{"client|getname", 2, own, (*client).getName, "", "Show this connection's name."},
		{"client|getredir", 2, own, (*client).getRedirect, "", "Show which connection tracking is redirected to."},
		{"client|id", 2, own, (*client).getID, "", "Show this connection's number."},
		{"client|info", 2, own | varies, (*client).ownInfo, "", "Describe this connection."},
		{"client|kill", -3, others, (*client).kill, "<addr> | ID|TYPE|ADDR|LADDR|USER|MAXAGE|SKIPME <value> ...", "Close connections."},
		{"client|list", -2, others | varies, (*client).listClients, "[TYPE <type> | ID <id> ...]", "Describe connections."},
		{"client|no-evict", 3, others, (*client).noEvict, "ON|OFF", "Exempt this connection from eviction, which a supervisor never does."},
		{"client|pause", -3, others, (*client).pauseClients, "<milliseconds> [WRITE|ALL]", "Hold every command, or only hellos, for a time."},
		{"client|reply", 3, own, (*client).setReplyMode, "ON|OFF|SKIP", "Turn replies on or off, or skip one."},
		{"client|setinfo", 4, own | toAllNodes | allSucceed, (*client).setInfo, "LIB-NAME|LIB-VER <value>", "Record the client library's name or version."},
		{"client|setname", 3, own | toAllNodes | allSucceed, (*client).setName, "<name>", "Name this connection."},
		{"client|tracking", -3, own, (*client).track, tracking, "Ask to hear of changed keys, of which a supervisor has none."},
		{"client|trackinginfo", 2, own, (*client).trackingInfo, "", "Show this connection's tracking options."},
		{"client|unblock", -3, others, (*client).unblock, "<id> [TIMEOUT|ERROR]", "End a blocking command, of which a supervisor has none."},
		{"client|unpause", 2, others, (*client).unpauseClients, "", "End a pause."},
		helpCommand("client", connection),
	}
}

func aclCommands() []command {
	const reads, writes = admin | anywhere, admin | anywhere | toAllNodes | allSucceed
	return []command{
		{"acl", -2, 0, nil, "", "Inspect and change users."},
		{"acl|cat", -2, anywhere, (*client).listCategories, "[<category>]", "List the categories, or the commands in one."},
		{"acl|deluser", -3, writes | controlled, (*client).deleteUsers, "<user> ...", "Delete users, and close their connections."},
		{"acl|dryrun", -4, reads, (*client).dryRun, "<user> <command> [<arg> ...]", "Say whether a user may run a command."},
		{"acl|genpass", -2, anywhere, (*client).makePassword, "[<bits>]", "Make a random password."},
		{"acl|getuser", 3, reads, (*client).getUser, "<user>", "Describe a user."},
		{"acl|list", 2, reads, (*client).listUsers, "", "Show every user as a line of an aclfile."},
		{"acl|load", 2, reads, (*client).loadUsers, "", "Replace the users with those of the aclfile."},
		{"acl|log", -2, reads, (*client).showDenials, "[<count>|RESET]", "Show or clear the latest refusals."},
		{"acl|save", 2, writes, (*client).saveUsers, "", "Write the users to the aclfile."},
		{"acl|setuser", -3, writes | controlled, (*client).setUser, "<user> [<rule> ...]", "Make or change a user."},
		{"acl|users", 2, reads, (*client).listUserNames, "", "List the users' names."},
		{"acl|whoami", 2, anywhere, (*client).whoAmI, "", "Show this connection's user."},
		helpCommand("acl", 0),
	}
}

func commandCommands() []command {
	const plain, listing = anyState | connection, anyState | connection | unordered
	return []command{
		{"command", -1, listing, (*client).describeCommands, "", "Describe the commands."},
		{"command|count", 2, plain, (*client).countCommands, "", "Count the commands."},
		{"command|docs", -2, listing, (*client).documentCommands, "[<command> ...]", "Show what commands do."},
		{"command|getkeys", -3, plain, (*client).findKeys, "<command> [<arg> ...]", "Pick the keys out of a command. None here has any."},
		{"command|getkeysandflags", -3, plain, (*client).findKeys, "<command> [<arg> ...]", "The same as GETKEYS."},
		{"command|info", -2, listing, (*client).describeCommands, "[<command> ...]", "Show commands' arity, flags and categories."},
		{"command|list", -2, listing, (*client).listCommands, "[FILTERBY MODULE|ACLCAT|PATTERN <value>]", "List the commands' names."},
		helpCommand("command", connection),
	}
}
