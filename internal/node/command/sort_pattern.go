package command

import (
	"bytes"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/slot"
)

// sortPattern is an argument of BY or GET. Its first star stands for an element,
// and "->" after that starts the name of a hash field.
type sortPattern struct {
	prefix, suffix, field []byte
	// It is neither if it has no star. Then it finds nothing.
	namesKeys, isElement bool
	// key is a buffer.
	key []byte
}

func parseSortPattern(arg []byte) (p sortPattern) {
	p.isElement = string(arg) == "#"
	p.prefix, p.suffix, p.namesKeys = bytes.Cut(arg, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

// permit refuses a pattern that could reach past the command's slot or the user's keys.
func (p *sortPattern) permit(c *Call, option string) error {
	denied := "ERR " + option + " option of SORT denied "
	switch {
	case c.Expiry == Ignore:
		return nil
	case c.Clustered && p.namesKeys && !p.staysIn(slot.Of(c.Args[1])):
		return Error(denied + "in Cluster mode when keys formed by the pattern may be in different slots.")
	case c.SomeKeysHidden:
		return Error(denied + "due to insufficient ACL permissions.")
	default:
		return nil
	}
}

// staysIn reports whether a whole hash tag comes before the star, and selects this slot.
func (p *sortPattern) staysIn(of slot.Slot) bool {
	_, tagged, _ := bytes.Cut(p.prefix, []byte("{"))
	return bytes.IndexByte(tagged, '}') > 0 && slot.Of(p.prefix) == of
}

// read returns what the pattern names for an element. It is valid until the next read of any key.
func (p *sortPattern) read(c *Call, element []byte) (value []byte, found bool) {
	if p.isElement {
		return element, true
	}
	if !p.namesKeys {
		return nil, false
	}
	p.key = append(append(append(p.key[:0], p.prefix...), element...), p.suffix...)
	// A key of another type counts as missing.
	if p.field == nil {
		s, _ := asString(c.Read(p.key))
		return s.value, s.found
	}
	h, _ := readObject[*hash.Hash](c, p.key)
	return c.hashValue(h, p.field)
}
