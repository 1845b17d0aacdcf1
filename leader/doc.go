// Package leader elects one supervisor to fail a group over.
//
// Invariants:
//   - A supervisor votes at most once per group and epoch, and never in an
//     epoch at or below the group's config epoch.
//   - No vote leaves the process, as an answer or as a candidacy, before it is on disk.
//   - A leader has the votes of the larger of the group's quorum and a majority
//     of all voters, so an epoch has at most one.
//   - Epochs only grow.
//   - A supervisor that has the group paused neither stands nor votes.
//
// Everything else here is about speed: who stands first, and how long to wait
// for someone else. No timing affects the invariants.
//
// The caller holds each answer from Consider until the journal has saved its
// revision, and calls Advance after each input and at the step's deadline.
package leader
