package command

import (
	"slices"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
)

// HGETDEL and HSETEX are here because newer primaries send them to their replicas.
// They are passed on as HDEL, HSET and HPEXPIREAT, which older versions know.

const (
	errFieldsRepeated Error = "ERR FIELDS keyword specified multiple times"
	errFieldsMissing  Error = "ERR missing FIELDS argument"
)

// listedFields reads FIELDS, a count, and just that many fields.
func listedFields(args [][]byte) (fields [][]byte, _ error) {
	switch count, isInteger := resp.ParseInt(args[1]); {
	case !Is(args[0], "fields"):
		return nil, Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	case !isInteger || count < 1:
		return nil, Error("ERR Number of fields must be a positive integer")
	case count != int64(len(args)-2):
		return nil, Error("ERR The `numfields` parameter must match the number of arguments")
	}
	return args[2:], nil
}

// inspectListedFields is inspectHash for a command with only a list of fields after its key.
func inspectListedFields(c *Call) (_ *hash.Hash, fields [][]byte, _ error) {
	fields, listErr := listedFields(c.Args[2:])
	h, err := inspectHash(c, fields, 1)
	if err != nil {
		return nil, nil, err
	}
	return h, fields, listErr
}

// cutFields takes a count, and that many groups of width words.
func cutFields(args [][]byte, width int, badCount Error) (groups, rest [][]byte, err error) {
	if len(args) == 0 || len(args) == 1 && width == 1 {
		return nil, nil, Error("ERR FIELDS requires at least numfields and one field argument")
	}
	count, isInteger := resp.ParseInt(args[0])
	if !isInteger || count < 1 {
		return nil, nil, badCount
	}
	if count > int64((len(args)-1)/width) {
		return nil, nil, Error("ERR wrong number of arguments")
	}
	end := 1 + width*int(count)
	return args[1:end], args[end:], nil
}

func hGetDel(c *Call) error {
	h, fields, err := inspectListedFields(c)
	if err != nil {
		return err
	}
	c.Reply.Array(len(fields))
	if hashRemove(c, h, fields, c.replyHashValue) > 0 {
		c.Replicate(slices.Concat([][]byte{[]byte("HDEL"), c.Args[1]}, fields)...)
	}
	return nil
}

type hSetExOptions struct {
	pairs                          [][]byte
	expiresAt                      int64
	onlyNew, onlyExisting, keepTTL bool
}

func parseHSetEx(c *Call) (options hSetExOptions, err error) {
	for args := c.Args[2:]; len(args) > 0 && err == nil; {
		word := args[0]
		args = args[1:]
		form, isTime := timeFormNamed(word)
		switch {
		case Is(word, "fields") && options.pairs != nil:
			err = errFieldsRepeated
		case Is(word, "fields"):
			options.pairs, args, err = cutFields(args, 2, "ERR invalid number of fields")
		case Is(word, "fnx"), Is(word, "fxx"):
			if options.onlyNew || options.onlyExisting {
				err = Error("ERR Only one of FXX or FNX arguments can be specified")
			}
			options.onlyNew, options.onlyExisting = Is(word, "fnx"), Is(word, "fxx")
		case !isTime && !Is(word, "keepttl"):
			err = Error("ERR unknown argument: " + string(word))
		case options.keepTTL || options.expiresAt != store.NoExpiry:
			err = Error("ERR Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified")
		case !isTime:
			options.keepTTL = true
		case len(args) == 0:
			err = Error("ERR missing expire time")
		default:
			options.expiresAt, err = form.parseFieldTime(c, args[0])
			args = args[1:]
		}
	}
	if err == nil && options.pairs == nil {
		err = errFieldsMissing
	}
	return options, err
}

func timeFormNamed(option []byte) (_ timeForm, found bool) {
	for form, name := range [...]string{inSeconds: "ex", inMillis: "px", atSeconds: "exat", atMillis: "pxat"} {
		if Is(option, name) {
			return timeForm(form), true
		}
	}
	return 0, false
}

func hSetEx(c *Call) error {
	options, err := parseHSetEx(c)
	if err != nil {
		return err
	}
	h, err := inspectHash(c, options.pairs, 2)
	if err != nil {
		return err
	}
	for i := 0; i < len(options.pairs) && (options.onlyNew || options.onlyExisting); i += 2 {
		if _, exists := c.hashValue(h, options.pairs[i]); exists == options.onlyNew {
			c.Reply.Int(0)
			return nil
		}
	}
	if !options.keepTTL {
		h = hashForgetTimes(c, h, options.pairs)
	}
	h, _ = hashPut(c, h, "hset", options.pairs...)
	c.replicateKeepingTimes(h, options.pairs...)
	var timed [][]byte
	for i := 0; i < len(options.pairs) && options.expiresAt != store.NoExpiry; i += 2 {
		c.changeFieldExpiry(h, options.pairs[i], options.expiresAt)
		timed = append(timed, options.pairs[i])
	}
	c.reportFieldExpiry(h, timed, options.expiresAt)
	c.Reply.Int(1)
	return nil
}
