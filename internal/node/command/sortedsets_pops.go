package command

import (
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/zset"
)

// popFrom writes the first n members in this order as replies, and removes them.
func (order zsetOrder) popFrom(c *Call, key []byte, z *zset.Set, n int, layout zsetLayout) {
	span := order.narrow(zset.Span{To: z.Len()}, 0, n)
	layout.writeSpan(c, z, span, order)
	z.DeleteSpan(span)
	zsetChanged(c, key, z, n, order.pick("zpopmin", "zpopmax"))
}

func (order zsetOrder) pop(c *Call) error {
	if len(c.Args) > 3 {
		return ErrSyntax
	}
	count, err := parsePopCount(c.Args[2:])
	if err != nil {
		return err
	}
	z, err := editObject[*zset.Set](c, c.Args[1])
	if z == nil {
		c.Reply.Array(0)
		return err
	}
	layout := zsetFlatPairs
	if len(c.Args) == 3 {
		layout = zsetLayoutFor(c, true)
	}
	count = min(count, z.Len())
	layout.begin(c, count)
	order.popFrom(c, c.Args[1], z, count, layout)
	return nil
}

func (order zsetOrder) blockingPop(c *Call) error {
	keys := c.Args[1 : len(c.Args)-1]
	key, z, err := awaitObject[*zset.Set](c, keys, store.SortedSet, c.Args[len(c.Args)-1])
	if z == nil {
		return err
	}
	c.Reply.Array(3)
	c.Reply.Bulk(key)
	order.popFrom(c, key, z, 1, zsetFlatPairs)
	c.Replicate([]byte(order.pick("ZPOPMIN", "ZPOPMAX")), key)
	return nil
}

func zsetMultiPop(c *Call) error {
	pop, err := parseMultiPop(c.Args[1:], "min", "max")
	if err != nil {
		return err
	}
	key, z, err := firstObject[*zset.Set](c, pop.keys)
	if z == nil {
		c.Reply.NullArray()
		return err
	}
	zsetPopMany(c, key, z, pop)
	return nil
}

func zsetBlockingMultiPop(c *Call) error {
	pop, err := parseMultiPop(c.Args[2:], "min", "max")
	if err != nil {
		return err
	}
	key, z, err := awaitObject[*zset.Set](c, pop.keys, store.SortedSet, c.Args[1])
	if z != nil {
		zsetPopMany(c, key, z, pop)
	}
	return err
}

func zsetPopMany(c *Call, key []byte, z *zset.Set, pop multiPop) {
	order, count := zsetOrder(pop.fromEnd), min(pop.count, z.Len())
	c.Reply.Array(2)
	c.Reply.Bulk(key)
	c.Reply.Array(count)
	order.popFrom(c, key, z, count, zsetNestedPairs)
	c.Replicate([]byte(order.pick("ZPOPMIN", "ZPOPMAX")), key, Digits(int64(count)))
}
