package command

import "github.com/picket-ha/picket/internal/node/store"

// parsePopCount reads the optional count of a pop.
func parsePopCount(args [][]byte) (int, error) {
	if len(args) == 0 {
		return 1, nil
	}
	return intAtLeast(args[0], 0, "ERR value is out of range, must be positive")
}

// multiPop holds the arguments of LMPOP, ZMPOP and their blocking forms.
type multiPop struct {
	keys    [][]byte
	fromEnd bool
	count   int
}

// parseMultiPop reads "numkeys key... start|end [COUNT count]".
func parseMultiPop(args [][]byte, start, end string) (pop multiPop, err error) {
	keys, err := intAtLeast(args[0], 1, "ERR numkeys should be greater than 0")
	if err != nil {
		return pop, err
	}
	if keys >= len(args)-1 {
		return pop, ErrSyntax
	}
	side, options := args[keys+1], args[keys+2:]
	pop = multiPop{keys: args[1 : keys+1], fromEnd: Is(side, end), count: 1}
	if !pop.fromEnd && !Is(side, start) {
		return pop, ErrSyntax
	}
	if len(options) >= 2 && Is(options[0], "count") {
		pop.count, err = intAtLeast(options[1], 1, "ERR count should be greater than 0")
		options = options[2:]
	}
	if err == nil && len(options) > 0 {
		err = ErrSyntax
	}
	return pop, err
}

type poppable interface {
	store.Object
	comparable
}

// firstObject returns the first of the keys that exists, and its collection for writing, or nil.
func firstObject[T poppable](c *Call, keys [][]byte) (key []byte, object T, err error) {
	var missing T
	for _, key := range keys {
		if object, err = editObject[T](c, key); err != nil || object != missing {
			return key, object, err
		}
	}
	return nil, missing, nil
}

// awaitObject is firstObject for a blocking pop. If it returns neither a
// collection nor an error, it has blocked the client or given the reply.
func awaitObject[T poppable](c *Call, keys [][]byte, kind store.Type, timeout []byte) (key []byte, object T, err error) {
	var missing T
	deadline, err := c.blockDeadline(timeout)
	if err != nil {
		return nil, missing, err
	}
	if key, object, err = firstObject[T](c, keys); err != nil || object != missing {
		return key, object, err
	}
	if c.CanBlock {
		c.Blocked = &Block{Keys: keys, Type: kind, Deadline: deadline}
	} else {
		c.Reply.NullArray()
	}
	return nil, missing, nil
}
