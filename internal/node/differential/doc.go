// Package differential holds only tests. They send the same seeded random
// commands to a Picket node and to real Redis, and compare the replies, the
// keyspace notifications and the data of both and of their replicas.
//
// Each family of commands has a file of generators. A generator's duties:
//   - Take all randomness from the dice, so that a seed repeats its run.
//   - Declare a comparison only where Redis itself promises no exact reply.
//   - Choose expiry times that are long past or far ahead. The harness makes
//     keys expire at known moments.
//   - Block for milliseconds at most, unless the command is queued.
//   - Ask for no huge reply or value, unless it is certain to be refused.
//
// For a longer or narrower run:
//
//	go test ./internal/node/differential -seeds 200
//	go test ./internal/node/differential -seed 17 -seeds 1 -only hashes,sets
//
// With -subject redis, Redis meets itself, which tests the generators.
package differential
