package command

import "slices"

// lcsCellBytes is what Redis spends on each pair of places. The same inputs are
// refused here, where a pair costs one bit, since that also bounds the time.
const lcsCellBytes = 4

type lcsOptions struct {
	length, indexes, withMatchLength bool
	minMatchLength                   int64
}

// lcsMatch is a run of bytes that starts at a in one string and at b in the other.
type lcsMatch struct{ a, b, length int }

func parseLCSOptions(args [][]byte) (o lcsOptions, err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		switch {
		case Is(args[i], "len"):
			o.length = true
		case Is(args[i], "idx"):
			o.indexes = true
		case Is(args[i], "withmatchlen"):
			o.withMatchLength = true
		case Is(args[i], "minmatchlen") && i+1 < len(args):
			i++
			o.minMatchLength, err = Int(args[i])
		default:
			err = ErrSyntax
		}
	}
	if err == nil && o.length && o.indexes {
		err = Error("ERR If you want both the length and indexes, please just use IDX.")
	}
	return o, err
}

func stringLCS(c *Call) error {
	a, errA := asString(c.Read(c.Args[1]))
	b, errB := asString(c.Read(c.Args[2]))
	if errA != nil || errB != nil {
		return Error("ERR The specified keys must contain string values")
	}
	options, err := parseLCSOptions(c.Args[3:])
	if err != nil {
		return err
	}
	if len(a.value)+1 > c.MaxString/lcsCellBytes/(len(b.value)+1) {
		return Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
	}
	matches, length := longestCommon(a.value, b.value)
	switch {
	case options.indexes:
		options.replyMatches(c, matches, length)
	case options.length:
		c.Reply.Int(int64(length))
	default:
		common := make([]byte, 0, length)
		for _, match := range slices.Backward(matches) {
			common = append(common, a.value[match.a:][:match.length]...)
		}
		c.Reply.Bulk(common)
	}
	return nil
}

func (o lcsOptions) replyMatches(c *Call, matches []lcsMatch, length int) {
	matches = slices.DeleteFunc(matches, func(m lcsMatch) bool { return int64(m.length) < o.minMatchLength })
	c.Reply.Map(2)
	c.Reply.BulkString("matches")
	c.Reply.Array(len(matches))
	for _, match := range matches {
		c.Reply.Array(2 + int(oneIf(o.withMatchLength)))
		for _, start := range []int{match.a, match.b} {
			c.Reply.Array(2)
			c.Reply.Int(int64(start))
			c.Reply.Int(int64(start + match.length - 1))
		}
		if o.withMatchLength {
			c.Reply.Int(int64(match.length))
		}
	}
	c.Reply.BulkString("len")
	c.Reply.Int(int64(length))
}

// longestCommon returns the runs of a longest common subsequence, last first.
// Where there is a choice it drops a byte of b, which gives Redis's answer.
func longestCommon(a, b []byte) (matches []lcsMatch, length int) {
	dropsA := make([]uint64, len(a)*len(b)/64+1)
	row := make([]uint32, len(b)+1)
	for i := range a {
		var diagonal uint32
		for j := range b {
			above, left := row[j+1], row[j]
			if a[i] == b[j] {
				row[j+1] = diagonal + 1
			} else if cell := i*len(b) + j; above > left {
				dropsA[cell/64] |= 1 << (cell % 64)
			} else {
				row[j+1] = left
			}
			diagonal = above
		}
	}
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0; {
		run := 0
		for ; i >= 0 && j >= 0 && a[i] == b[j]; i, j = i-1, j-1 {
			run++
		}
		if run > 0 {
			matches = append(matches, lcsMatch{i + 1, j + 1, run})
		} else if cell := i*len(b) + j; dropsA[cell/64]>>(cell%64)&1 == 1 {
			i--
		} else {
			j--
		}
	}
	return matches, int(row[len(b)])
}
