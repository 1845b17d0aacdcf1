// Package acl holds Redis's access control lists: users, the rules that shape
// them, the aclfile format and the log of refusals. It enforces nothing, and
// knows only the commands that its caller lists. Key patterns are kept and
// described, but a Request has no keys or database to check.
//
// Invariants:
//   - A User never changes, so goroutines may share one. Rules make a new one.
//   - A User's description, read back, gives the same User.
//   - Only a password's hash is kept, and no error's text holds either.
//   - A user's size and the log's are bounded.
//
// The caller's duties:
//   - Ask a User about the commands of the Catalog that made it.
//   - Close the clients of a user that is gone, or has lost their channels.
package acl
