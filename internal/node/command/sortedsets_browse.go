package command

import (
	"math"
	"math/rand/v2"

	"github.com/picket-ha/picket/internal/node/zset"
	"github.com/picket-ha/picket/internal/resp"
)

func zsetScan(c *Call) error {
	z, options, err := objectToScan[*zset.Set](c)
	if z == nil || err != nil {
		replyScan(c, 0, nil)
		return err
	}
	var items [][]byte
	next := z.Scan(options.cursor, options.count, func(member []byte, score float64) {
		if options.matches(member) {
			items = append(items, member, resp.AppendDouble(nil, score))
		}
	})
	replyScan(c, next, items)
	return nil
}

func zsetRandom(c *Call) error {
	if len(c.Args) > 2 {
		return zsetSample(c)
	}
	z, err := readObject[*zset.Set](c, c.Args[1])
	if z == nil {
		c.Reply.Null()
		return err
	}
	member, _ := z.At(rand.IntN(z.Len()))
	c.Reply.Bulk(member)
	return nil
}

func zsetSample(c *Call) error {
	count, err := parseSampleCount(c.Args[2])
	withScores := len(c.Args) == 4 && Is(c.Args[3], "withscores")
	switch {
	case err != nil:
		return err
	case len(c.Args) > 3 && !withScores:
		return ErrSyntax
	case withScores && max(count, -count) > math.MaxInt64/2:
		return Error("ERR value is out of range")
	}
	z, err := readObject[*zset.Set](c, c.Args[1])
	if z == nil {
		c.Reply.Array(0)
		return err
	}
	return c.replySample(z.Len(), count, withScores, func(place int) {
		member, score := z.At(z.Len() - 1 - place) // Asked for all, Redis gives the highest first.
		c.Reply.Bulk(member)
		if withScores {
			c.Reply.Double(score)
		}
	})
}
