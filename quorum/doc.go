// Package quorum decides what supervisors agree on: who the voters of a group
// are, what each of them last reported, and whether the primary is objectively
// down.
//
// Invariants:
//   - The voter set shrinks only by an operator's Forget, one voter at a time
//     and with a majority's consent. A new ID at a known address takes that
//     voter's place; silence removes nobody.
//   - An answer counts only for the voter whose ID gave it, and only for the
//     primary that it was asked about.
//   - The primary is objectively down only while this supervisor sees it down,
//     and enough voters have said so since.
//   - There is one link to each peer, however many groups they share.
//
// The caller passes only credible hellos to Meet, passes every reply to both
// Links.Observe and Group.Observe, and calls Advance after each input and at
// the step's deadline.
package quorum
