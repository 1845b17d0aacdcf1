package command

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/picket-ha/picket/internal/node/store"
)

// stringOption is a set of the options of SET, GETEX and MSETEX.
type stringOption uint16

const (
	optionGet stringOption = 1 << iota
	optionNX
	optionXX
	optionIfEqual
	optionIfNotEqual
	// optionPassed is any comparison in a replayed SET, which must have held on
	// the primary. That covers Redis 8's IFDEQ and IFDNE, which clients cannot use.
	optionPassed
	optionKeepTTL
	optionPersist
	optionEX
	optionPX
	optionEXAT
	optionPXAT

	conditionOptions = optionNX | optionXX | optionIfEqual | optionIfNotEqual
	timeOptions      = optionEX | optionPX | optionEXAT | optionPXAT
	expiryOptions    = timeOptions | optionKeepTTL | optionPersist
)

type stringOptions struct {
	given stringOption
	// compared goes with IFEQ and IFNE, and time and form with the timeOptions.
	compared, time []byte
	form           timeForm
}

func (o *stringOptions) has(options stringOption) bool { return o.given&options != 0 }

func stringOptionNamed(word []byte) (stringOption, timeForm) {
	switch {
	case Is(word, "ex"):
		return optionEX, inSeconds
	case Is(word, "px"):
		return optionPX, inMillis
	case Is(word, "exat"):
		return optionEXAT, atSeconds
	case Is(word, "pxat"):
		return optionPXAT, atMillis
	case Is(word, "nx"):
		return optionNX, 0
	case Is(word, "xx"):
		return optionXX, 0
	case Is(word, "get"):
		return optionGet, 0
	case Is(word, "keepttl"):
		return optionKeepTTL, 0
	case Is(word, "persist"):
		return optionPersist, 0
	case Is(word, "ifeq"):
		return optionIfEqual, 0
	case Is(word, "ifne"):
		return optionIfNotEqual, 0
	case Is(word, "ifdeq"), Is(word, "ifdne"):
		return optionPassed, 0
	default:
		return 0, 0
	}
}

// parseStringOptions accepts the allowed options and the timeOptions. An option
// may be repeated, but excludes the others of its kind.
func parseStringOptions(args [][]byte, allowed stringOption) (o stringOptions, _ error) {
	for i := 0; i < len(args); i++ {
		option, form := stringOptionNamed(args[i])
		if option&(optionIfEqual|optionIfNotEqual) != 0 && allowed&optionPassed != 0 {
			option = optionPassed
		}
		clashes := func(kind stringOption) bool { return option&kind != 0 && o.has(kind&^option) }
		if option&(allowed|timeOptions) == 0 || clashes(conditionOptions) || clashes(expiryOptions) {
			return o, ErrSyntax
		}
		o.given |= option
		if option&(timeOptions|optionIfEqual|optionIfNotEqual|optionPassed) == 0 {
			continue
		}
		if i++; i == len(args) {
			return o, ErrSyntax
		}
		if option&timeOptions != 0 {
			o.time, o.form = args[i], form
		} else {
			o.compared = args[i]
		}
	}
	return o, nil
}

// expiresAt returns the time that was given, or store.NoExpiry.
func (o *stringOptions) expiresAt(c *Call) (int64, error) {
	if !o.has(timeOptions) {
		return store.NoExpiry, nil
	}
	return o.form.parse(c, o.time, 1)
}

func (o *stringOptions) allows(old store.Entry, found bool) (bool, error) {
	if !o.has(optionIfEqual | optionIfNotEqual) {
		return found && !o.has(optionNX) || !found && !o.has(optionXX), nil
	}
	s, err := asString(old, found)
	return (s.found && bytes.Equal(s.value, o.compared)) == o.has(optionIfEqual), err
}

func stringSet(c *Call) error {
	if len(c.Args) == 3 {
		c.overwrite(c.Args[1], c.Args[2])
		c.Reply.Simple("OK")
		return nil
	}
	allowed := optionGet | optionNX | optionXX | optionIfEqual | optionIfNotEqual | optionKeepTTL
	if c.Expiry == Ignore {
		allowed |= optionPassed
	}
	options, err := parseStringOptions(c.Args[3:], allowed)
	if err != nil {
		return err
	}
	return options.set(c, c.Args[1], c.Args[2])
}

func (form timeForm) setString(c *Call) error {
	options := stringOptions{given: timeOptions, time: c.Args[2], form: form}
	return options.set(c, c.Args[1], c.Args[3])
}

func stringGetAndSet(c *Call) error {
	options := stringOptions{given: optionGet}
	return options.set(c, c.Args[1], c.Args[2])
}

func (o *stringOptions) set(c *Call, key, value []byte) error {
	expiresAt, err := o.expiresAt(c)
	if err == nil && o.has(optionGet) {
		err = stringGet(c)
	}
	if err != nil {
		return err
	}
	old, found := c.Lookup(key)
	allowed, err := o.allows(old, found)
	switch {
	case err != nil:
		return err
	case o.has(optionGet):
	case allowed:
		c.Reply.Simple("OK")
	default:
		c.Reply.Null()
	}
	if !allowed {
		return nil
	}
	if o.has(timeOptions) && c.IsPast(expiresAt) {
		if found {
			c.deleteExisting(key)
		}
		return nil
	}
	if found && o.has(optionKeepTTL) {
		expiresAt = old.ExpiresAt()
	}
	c.SetString(key, value, expiresAt)
	c.Changed(key, StringEvent, "set")
	if o.has(timeOptions) {
		c.Host.Notify(GenericEvent, "expire", c.DB.Index(), key)
	}
	c.replicateSet(key, value, expiresAt)
	return nil
}

// replicateSet states the outcome, in a form that needs no clock and that Redis has known since 6.2.
func (c *Call) replicateSet(key, value []byte, expiresAt int64) {
	text := append(c.scratch.text[:0], "SETPXAT"...)
	words := append(c.scratch.words[:0], text[:len("SET")], key, value)
	if expiresAt != store.NoExpiry {
		words = append(words, text[len("SET"):], strconv.AppendInt(text[len(text):], expiresAt, 10))
	}
	c.Replicate(words...)
	clear(words)
}

// overwrite replaces whatever a key holds.
func (c *Call) overwrite(key, value []byte) {
	if c.Expiry != Ignore && c.DB.Expiring() > 0 {
		c.Lookup(key) // If its time has passed, that must be announced first.
	}
	c.SetString(key, value, store.NoExpiry)
	c.Changed(key, StringEvent, "set")
}

func stringSetIfMissing(c *Call) error { return c.setPairsIfMissing(c.Args[1:]) }

func stringSetManyIfMissing(c *Call) error {
	if len(c.Args)%2 == 0 {
		return ArityError("msetnx")
	}
	return c.setPairsIfMissing(c.Args[1:])
}

func (c *Call) setPairsIfMissing(pairs [][]byte) error {
	for pair := range slices.Chunk(pairs, 2) {
		if _, found := c.Lookup(pair[0]); found {
			c.Reply.Int(0)
			return nil
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		c.SetString(pair[0], pair[1], store.NoExpiry)
		c.Changed(pair[0], StringEvent, "set")
	}
	c.Reply.Int(1)
	return nil
}

func stringSetMany(c *Call) error {
	if len(c.Args)%2 == 0 {
		return ArityError("mset")
	}
	for pair := range slices.Chunk(c.Args[1:], 2) {
		c.overwrite(pair[0], pair[1])
	}
	c.Reply.Simple("OK")
	return nil
}

func parseMSetEx(args [][]byte) (pairs [][]byte, _ stringOptions, err error) {
	count, err := Int(args[1])
	if err != nil || count < 1 || count > math.MaxInt32 {
		return nil, stringOptions{}, Error("ERR invalid numkeys value")
	}
	rest := args[2:]
	if 2*count > int64(len(rest)) {
		return nil, stringOptions{}, Error("ERR wrong number of key-value pairs")
	}
	options, err := parseStringOptions(rest[2*count:], optionNX|optionXX|optionKeepTTL)
	return rest[:2*count], options, err
}

// stringSetManyExpiring is newer than Redis 7.2, but newer primaries send it.
func stringSetManyExpiring(c *Call) error {
	pairs, options, err := parseMSetEx(c.Args)
	if err != nil {
		return err
	}
	given, err := options.expiresAt(c)
	if err != nil {
		return err
	}
	for i := 0; i < len(pairs) && options.has(conditionOptions); i += 2 {
		if _, found := c.Lookup(pairs[i]); found == options.has(optionNX) {
			c.Reply.Int(0)
			return nil
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		key, expiresAt := pair[0], given
		if old, found := c.Lookup(key); found && options.has(optionKeepTTL) {
			expiresAt = old.ExpiresAt()
		}
		c.SetString(key, pair[1], expiresAt)
		if given != store.NoExpiry {
			c.Host.Notify(GenericEvent, "expire", c.DB.Index(), key)
		}
		c.Changed(key, StringEvent, "set")
		c.replicateSet(key, pair[1], expiresAt)
	}
	c.Reply.Int(1)
	return nil
}
