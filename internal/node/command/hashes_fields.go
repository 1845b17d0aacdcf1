package command

import (
	"slices"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/resp"
)

// HGETDEL and HSETEX are here because newer primaries send them to their
// replicas. They are passed on as HDEL and HSET, which every version knows.

const errFieldExpiry Error = "ERR hash field expiry is not supported: HSETEX takes no EX, PX, EXAT or PXAT"

func hGetDel(c *Call) error {
	key, fields := c.Args[1], c.Args[4:]
	h, err := inspectObject[*hash.Hash](c, key)
	count, isInteger := resp.ParseInt(c.Args[3])
	switch {
	case err != nil:
		return err
	case !Is(c.Args[2], "fields"):
		return Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	case !isInteger || count < 1:
		return Error("ERR Number of fields must be a positive integer")
	case count != int64(len(fields)):
		return Error("ERR The `numfields` parameter must match the number of arguments")
	}
	c.Reply.Array(len(fields))
	if hashRemove(c, h, fields, c.replyHashValue) > 0 {
		c.Replicate(slices.Concat([][]byte{[]byte("HDEL"), key}, fields)...)
	}
	return nil
}

type hSetExOptions struct {
	pairs                          [][]byte
	onlyNew, onlyExisting, keepTTL bool
}

func parseHSetEx(args [][]byte) (options hSetExOptions, err error) {
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		switch {
		case Is(word, "fields"):
			if options.pairs != nil {
				return options, Error("ERR FIELDS keyword specified multiple times")
			}
			if options.pairs, args, err = cutHashPairs(args); err != nil {
				return options, err
			}
		case Is(word, "fnx"), Is(word, "fxx"):
			if options.onlyNew || options.onlyExisting {
				return options, Error("ERR Only one of FXX or FNX arguments can be specified")
			}
			options.onlyNew, options.onlyExisting = Is(word, "fnx"), Is(word, "fxx")
		case Is(word, "keepttl"):
			if options.keepTTL {
				return options, Error("ERR Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified")
			}
			options.keepTTL = true
		case Is(word, "ex"), Is(word, "px"), Is(word, "exat"), Is(word, "pxat"):
			return options, errFieldExpiry
		default:
			return options, Error("ERR unknown argument: " + string(word))
		}
	}
	if options.pairs == nil {
		return options, Error("ERR missing FIELDS argument")
	}
	return options, nil
}

// cutHashPairs takes a count, and that many pairs of field and value.
func cutHashPairs(args [][]byte) (pairs, rest [][]byte, err error) {
	if len(args) < 2 {
		return nil, nil, Error("ERR FIELDS requires at least numfields and one field argument")
	}
	count, isInteger := resp.ParseInt(args[0])
	if !isInteger || count < 1 {
		return nil, nil, Error("ERR invalid number of fields")
	}
	if count > int64(len(args)-1)/2 {
		return nil, nil, Error("ERR wrong number of arguments")
	}
	return args[1 : 1+2*count], args[1+2*count:], nil
}

func hSetEx(c *Call) error {
	options, err := parseHSetEx(c.Args[2:])
	if err != nil {
		return err
	}
	h, err := inspectObject[*hash.Hash](c, c.Args[1])
	if err != nil {
		return err
	}
	for i := 0; i < len(options.pairs) && (options.onlyNew || options.onlyExisting); i += 2 {
		if _, exists := hashValue(h, options.pairs[i]); exists == options.onlyNew {
			c.Reply.Int(0)
			return nil
		}
	}
	hashPut(c, h, "hset", options.pairs...)
	c.Replicate(slices.Concat([][]byte{[]byte("HSET"), c.Args[1]}, options.pairs)...)
	c.Reply.Int(1)
	return nil
}
