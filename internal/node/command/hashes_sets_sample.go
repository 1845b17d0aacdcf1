package command

import (
	"math"
	"math/rand/v2"

	"github.com/picket-ha/picket/internal/resp"
)

const (
	// maxSampleReply bounds a sample with repeats, whose size no stored data bounds. The last element may cross it.
	maxSampleReply       = 64 << 20
	errSampleSize  Error = "ERR value is out of range, the reply to a negative count is limited to 64 MiB"
)

// parseSampleCount reads a number of random elements. A negative one allows repeats.
func parseSampleCount(arg []byte) (int64, error) {
	count, err := Int(arg)
	if count == math.MinInt64 {
		return 0, Error("ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807")
	}
	return count, err
}

// replySample replies with count random elements of a collection. For the one
// at a place, write sends one value, or two if pairs is set.
func (c *Call) replySample(size int, count int64, pairs bool, write func(place int)) error {
	const shortestElement = len("$0\r\n\r\n")
	repeats := count < 0 && size > 0
	if repeats && -count > int64(maxSampleReply/shortestElement) {
		return errSampleSize
	}
	length, draw := int(-count), func() int { return rand.IntN(size) }
	if !repeats {
		length = int(min(max(count, 0), int64(size)))
		draw = distinctPlaces(size, length)
	}
	start, nested := len(c.Reply.Buf), pairs && c.Reply.Protocol == resp.RESP3
	if pairs && !nested {
		c.Reply.Array(2 * length)
	} else {
		c.Reply.Array(length)
	}
	for range length {
		if repeats && len(c.Reply.Buf)-start > maxSampleReply {
			return errSampleSize
		}
		if nested {
			c.Reply.Array(2)
		}
		write(draw())
	}
	return nil
}

// distinctPlaces returns a function that draws count different places below size, one on each call.
// A draw of all of them is in order.
func distinctPlaces(size, count int) func() int {
	drawn := -1
	if count == size {
		return func() int { drawn++; return drawn }
	}
	if count > size/4 {
		places := rand.Perm(size)
		return func() int { drawn++; return places[drawn] }
	}
	taken := make(map[int]bool, count)
	return func() int {
		for {
			if place := rand.IntN(size); !taken[place] {
				taken[place] = true
				return place
			}
		}
	}
}
