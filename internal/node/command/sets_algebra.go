package command

import (
	"cmp"
	"iter"
	"slices"

	"github.com/picket-ha/picket/internal/node/set"
)

// A setOperation yields each member of its result once. It may reorder the operands, but changes none.
type setOperation func(operands []*set.Set) iter.Seq[[]byte]

// setOperands checks the type of every key, even if an earlier one settles the result.
func setOperands(c *Call, keys [][]byte) (operands []*set.Set, err error) {
	operands = make([]*set.Set, len(keys))
	for i, key := range keys {
		if operands[i], err = setToRead(c, key); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

func setReplying(operation setOperation) func(*Call) error {
	return func(c *Call) error {
		operands, err := setOperands(c, c.Args[1:])
		if err != nil {
			return err
		}
		start, count := c.Reply.Begin(), 0
		for member := range operation(operands) {
			c.Reply.Bulk(member)
			count++
		}
		c.Reply.EndSet(start, count)
		return nil
	}
}

func setStoring(operation setOperation, event string) func(*Call) error {
	return func(c *Call) error {
		operands, err := setOperands(c, c.Args[2:])
		if err != nil {
			return err
		}
		key, result := c.Args[1], set.New()
		for member := range operation(operands) {
			result.Add(member)
		}
		if result.Len() > 0 {
			c.Lookup(key) // An expired key goes first, with its own event.
			c.SetObject(key, result)
			c.Changed(key, SetEvent, event)
		} else if c.DB.Delete(key) { // Here Redis reports "del" even for an expired key.
			c.Changed(key, GenericEvent, "del")
		}
		c.Reply.Int(int64(result.Len()))
		return nil
	}
}

func sInterCard(c *Call) error {
	keys, err := Int(c.Args[1])
	if err != nil || keys < 1 {
		return Error("ERR numkeys should be greater than 0")
	}
	if keys > int64(len(c.Args)-2) {
		return Error("ERR Number of keys can't be greater than number of args")
	}
	var limit, count int64
	for option := range slices.Chunk(c.Args[2+keys:], 2) {
		if len(option) < 2 || !Is(option[0], "limit") {
			return ErrSyntax
		}
		if limit, err = Int(option[1]); err != nil || limit < 0 {
			return Error("ERR LIMIT can't be negative")
		}
	}
	operands, err := setOperands(c, c.Args[2:2+keys])
	if err != nil {
		return err
	}
	for range setIntersection(operands) {
		if count++; count == limit {
			break
		}
	}
	c.Reply.Int(count)
	return nil
}

func setIntersection(operands []*set.Set) iter.Seq[[]byte] {
	slices.SortStableFunc(operands, func(a, b *set.Set) int { return cmp.Compare(a.Len(), b.Len()) })
	return setFilter(operands[0], operands[1:], true)
}

func setUnion(operands []*set.Set) iter.Seq[[]byte] {
	union := set.New()
	for _, operand := range operands {
		for member := range operand.All() {
			union.Add(member)
		}
	}
	return union.All()
}

func setDifference(operands []*set.Set) iter.Seq[[]byte] {
	first, others := operands[0], operands[1:]
	members := 0
	for _, other := range others {
		members += other.Len()
	}
	// Asking each of many small sets about each member would take quadratic time.
	if first.Len()*len(others) <= 2*(first.Len()+members) {
		return setFilter(first, others, false)
	}
	rest, _ := first.Clone().(*set.Set)
	for _, other := range others {
		for member := range other.All() {
			rest.Remove(member)
		}
	}
	return rest.All()
}

// setFilter yields the members of source that are in all of the others or, if inside is false, in none.
func setFilter(source *set.Set, others []*set.Set, inside bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for member := range source.All() {
			rejects := func(other *set.Set) bool { return other.Has(member) != inside }
			if !slices.ContainsFunc(others, rejects) && !yield(member) {
				return
			}
		}
	}
}
