// Package api serves a supervisor's port, in Redis Sentinel's protocol, and its HTTP routes.
//
// It decides nothing: it reads immutable snapshots from a Supervisor and hands
// it the questions and hellos of peers and operators' switchovers, after
// checking them. Other changes go to Controls, or to Fleet if they are for every
// supervisor. Only the users are its own.
//
// commands.go lists the port's commands, and web.go the routes.
//
// Invariants:
//   - A connection's replies keep the order of its commands.
//   - Whatever a connection waits for (a vote's save, an unsettled group, a
//     client that does not read), it holds no lock that another needs.
//   - One table decides which commands exist, their arity and their ACL categories.
//   - Without an aclfile, a change to the users is saved before it applies.
//   - Each connection's input, output and subscriptions are bounded.
//
// The caller's duties:
//   - Never change a snapshot once a Supervisor has returned it.
//   - Make a new primary visible in the snapshots before publishing its event,
//     and before closing the channel that Group returned.
package api
