package command

import (
	"slices"

	"github.com/picket-ha/picket/internal/node/hll"
	"github.com/picket-ha/picket/internal/node/store"
)

const (
	errNotSketch     Error = "WRONGTYPE Key is not a valid HyperLogLog string value."
	errCorruptSketch Error = "INVALIDOBJ Corrupted HLL object detected"
)

func hyperLogLogCommands() []Command {
	one, each := Keys{First: 1, Last: 1, Step: 1}, Keys{First: 1, Last: -1, Step: 1}
	entry := func(name string, flags Flags, keys Keys, run func(*Call) error, summary string) Command {
		return Command{Name: name, Arity: -2, Flags: flags, Keys: keys, Group: "hyperloglog", Summary: summary, Run: run}
	}
	return append([]Command{
		entry("pfadd", Write|DenyOOM|Fast, one, sketchAdd, "Adds elements to a HyperLogLog."),
		entry("pfcount", ReadOnly|MayReplicate, each, sketchCount, "Estimates the distinct elements of one or more HyperLogLogs."),
		entry("pfmerge", Write|DenyOOM, each, sketchMerge, "Adds the elements of HyperLogLogs to the first."),
	}, sketchDebugCommands()...)
}

// asSketch returns nil for a missing key.
func asSketch(entry store.Entry, found bool) (_ hll.Sketch, expiresAt int64, _ error) {
	s, err := asString(entry, found)
	if !s.found {
		return nil, store.NoExpiry, err
	}
	sketch, err := hll.Parse(s.value)
	if err != nil {
		return nil, store.NoExpiry, errNotSketch
	}
	return sketch, s.expiresAt, nil
}

// draftOf returns a sketch to change in place of a stored one, which may be missing.
func draftOf(stored hll.Sketch) hll.Sketch {
	const spare = 16
	if stored == nil {
		return hll.New()
	}
	return append(make(hll.Sketch, 0, len(stored)+spare), stored...)
}

func sketchAdd(c *Call) error {
	key, elements := c.Args[1], c.Args[2:]
	sketch, expiresAt, err := asSketch(c.lookupAndTouch(key))
	if err != nil {
		return err
	}
	changed, inPlace := sketch == nil, sketch != nil && sketch.IsDense()
	if !inPlace {
		sketch = draftOf(sketch)
	} else if first := slices.IndexFunc(elements, func(element []byte) bool { return !sketch.Covers(element) }); first >= 0 {
		sketch, elements = c.DB.EditString(key, 0), elements[first:]
	} else {
		elements = nil
	}
	for _, element := range elements {
		var raised bool
		if sketch, raised, err = sketch.Add(element, c.MaxSparseSketch); err != nil {
			return errCorruptSketch
		}
		changed = changed || raised
	}
	if changed && !inPlace {
		c.SetString(key, sketch, expiresAt)
	}
	if changed {
		c.Changed(key, StringEvent, "pfadd")
	}
	c.Reply.Int(oneIf(changed))
	return nil
}

// uniteSketches adds the command's keys to a union.
func uniteSketches(c *Call, union *hll.Registers) (anyDense bool, _ error) {
	for _, key := range c.Args[1:] {
		sketch, _, err := asSketch(c.Read(key))
		if err != nil {
			return false, err
		}
		if sketch == nil {
			continue
		}
		if anyDense = anyDense || sketch.IsDense(); union.Include(sketch) != nil {
			return false, errCorruptSketch
		}
	}
	return anyDense, nil
}

func sketchCount(c *Call) error {
	if len(c.Args) == 2 {
		return sketchCountOne(c, c.Args[1])
	}
	var union hll.Registers
	_, err := uniteSketches(c, &union)
	if err == nil {
		c.Reply.Int(union.Estimate())
	}
	return err
}

func sketchCountOne(c *Call, key []byte) error {
	sketch, _, err := asSketch(c.Read(key))
	if sketch == nil {
		c.Reply.Int(0)
		return err
	}
	estimate, fresh := sketch.Cached()
	if !fresh {
		var registers hll.Registers
		if registers.Include(sketch) != nil {
			return errCorruptSketch
		}
		estimate = registers.Estimate()
	}
	// The estimate is part of the value, so a replica writes it only when its primary does.
	if !fresh && c.Expiry != Hide {
		hll.Sketch(c.DB.EditString(key, 0)).Remember(estimate)
		c.Dirtied(1)
		c.Host.Modified(c.DB.Index(), key)
	}
	c.Reply.Int(estimate)
	return nil
}

func sketchMerge(c *Call) error {
	var union hll.Registers
	anyDense, err := uniteSketches(c, &union)
	if err != nil {
		return err
	}
	key := c.Args[1]
	sketch, expiresAt, err := asSketch(c.Lookup(key))
	if err != nil {
		return err
	}
	if sketch = draftOf(sketch); anyDense {
		sketch, err = sketch.Dense()
	}
	if err == nil {
		sketch, err = sketch.Absorb(&union, c.MaxSparseSketch)
	}
	if err != nil {
		return errCorruptSketch
	}
	c.SetString(key, sketch, expiresAt)
	c.Changed(key, StringEvent, "pfadd")
	c.Reply.Simple("OK")
	return nil
}
