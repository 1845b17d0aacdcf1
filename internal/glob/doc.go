// Package glob matches Redis's patterns, as PSUBSCRIBE and KEYS use them.
//
// It works on bytes, not runes. Every pattern is valid. A match allocates
// nothing and takes time at most in proportion to the pattern's length times
// the text's; the caller bounds both.
package glob
