// Package acl holds Redis's access control lists, for the supervisor and the
// node: users, the rules that shape them, the aclfile format, the log of refusals
// and the replies of ACL. It enforces nothing, and knows only the commands that
// its caller lists. A Request has no database to check.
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
