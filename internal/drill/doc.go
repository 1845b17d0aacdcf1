// Package drill does the work of picket drill: it starts a throwaway group for
// each fault, and measures what two clients go through.
//
// Invariants:
//   - The user's files are only read, and only listed settings leave them. No
//     address, path, password or script of theirs reaches a child.
//   - Every child listens on loopback, behind a password that is drawn for the drill.
//   - A write counts as lost only if it was acknowledged, and the primary that
//     the group settled on lacks it.
//   - When Run returns, its processes and files are gone. If its own process is
//     killed, the kernel kills the children.
//
// The caller is the picket program, which Run starts again as the children, and routes go-redis's log.
package drill
