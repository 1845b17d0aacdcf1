package command

import (
	"math"
	"math/rand/v2"

	"github.com/picket-ha/picket/internal/node/hash"
)

// hashToRead returns the hash at the command's key. A missing one is empty.
func hashToRead(c *Call) (*hash.Hash, error) {
	h, err := readObject[*hash.Hash](c, c.Args[1])
	if h == nil {
		h = hash.New()
	}
	return h, err
}

func (c *Call) replyHashValue(value []byte, found bool) {
	if found {
		c.Reply.Bulk(value)
	} else {
		c.Reply.Null()
	}
}

func hGet(c *Call) error {
	h, err := readHashFields(c, c.Args[2:])
	if err != nil {
		return err
	}
	c.replyHashValue(c.hashValue(h, c.Args[2]))
	return nil
}

func hMGet(c *Call) error {
	h, err := readHashFields(c, c.Args[2:])
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, field := range c.Args[2:] {
		c.replyHashValue(c.hashValue(h, field))
	}
	return nil
}

func hExists(c *Call) error {
	h, err := readHashFields(c, c.Args[2:])
	if err != nil {
		return err
	}
	_, found := c.hashValue(h, c.Args[2])
	c.Reply.Int(oneIf(found))
	return nil
}

func hStrLen(c *Call) error {
	h, err := readHashFields(c, c.Args[2:])
	if err != nil {
		return err
	}
	value, _ := c.hashValue(h, c.Args[2])
	c.Reply.Int(int64(len(value)))
	return nil
}

func hLen(c *Call) error {
	h, err := hashToRead(c)
	if err != nil {
		return err
	}
	c.Reply.Int(int64(c.liveLen(h)))
	return nil
}

func hKeys(c *Call) error {
	h, err := hashToRead(c)
	if err != nil {
		return err
	}
	c.Reply.Array(c.liveLen(h))
	for field := range c.liveFields(h) {
		c.Reply.Bulk(field)
	}
	return nil
}

func hVals(c *Call) error {
	h, err := hashToRead(c)
	if err != nil {
		return err
	}
	c.Reply.Array(c.liveLen(h))
	for _, value := range c.liveFields(h) {
		c.Reply.Bulk(value)
	}
	return nil
}

func hGetAll(c *Call) error {
	h, err := hashToRead(c)
	if err != nil {
		return err
	}
	c.Reply.Map(c.liveLen(h))
	for field, value := range c.liveFields(h) {
		c.Reply.Bulk(field)
		c.Reply.Bulk(value)
	}
	return nil
}

func hRandField(c *Call) error {
	if len(c.Args) > 2 {
		return hRandFields(c)
	}
	h, err := hashToRead(c)
	if err != nil {
		return err
	}
	if c.liveLen(h) == 0 {
		c.Reply.Null()
		return nil
	}
	field, _ := c.liveIndex(h)(rand.IntN(c.liveLen(h)))
	c.Reply.Bulk(field)
	return nil
}

func hRandFields(c *Call) error {
	count, err := parseSampleCount(c.Args[2])
	withValues := len(c.Args) == 4 && Is(c.Args[3], "withvalues")
	switch {
	case err != nil:
		return err
	case len(c.Args) > 3 && !withValues:
		return ErrSyntax
	case withValues && max(count, -count) > math.MaxInt64/2:
		return Error("ERR value is out of range")
	}
	h, err := hashToRead(c)
	if err != nil {
		return err
	}
	at := c.liveIndex(h)
	return c.replySample(c.liveLen(h), count, withValues, func(place int) {
		field, value := at(place)
		c.Reply.Bulk(field)
		if withValues {
			c.Reply.Bulk(value)
		}
	})
}

func hScan(c *Call) error {
	h, options, err := objectToScan[*hash.Hash](c)
	if err != nil {
		return err
	}
	var next uint64
	var items [][]byte
	if h != nil {
		next = h.Scan(options.cursor, options.count, func(field, value []byte) {
			if options.matches(field) && !c.isFieldExpired(h, field) {
				items = append(items, field, value)
			}
		})
	}
	replyScan(c, next, items)
	return nil
}
