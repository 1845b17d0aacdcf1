// Package clusteradmin does the work of picket cluster, on Picket's, Redis's
// and Valkey's nodes. Package plan makes its decisions.
//
// Invariants:
//   - It keeps no state of its own. It may be killed at any point, and the next
//     run reads from the nodes what is left to do.
//   - Every command that it sends is safe to repeat. After any failure it surveys
//     the cluster again, until it has made no progress for Options.Patience.
//   - It deletes no key of a primary.
//
// One goroutine at a time uses an Admin, and one Admin at a time changes a
// cluster. The caller routes go-redis's own log, and passes errors to operator.ExitCode.
package clusteradmin
