package command

import "github.com/picket-ha/picket/internal/node/store"

// inspectObject returns the collection at a key to a write that may yet change
// nothing, so it clones none that a snapshot shares. It is nil if the key is missing.
func inspectObject[T store.Object](c *Call, key []byte) (object T, err error) {
	entry, found := c.Lookup(key)
	if !found {
		return object, nil
	}
	if !c.NoTouch {
		entry.Touch()
	}
	return objectOf[T](entry)
}

// editOrCreate turns the result of inspectObject into a collection to write to. Changed must follow.
func editOrCreate[T interface {
	comparable
	store.Object
}](c *Call, key []byte, inspected T, create func() T) (object T) {
	var missing T
	if inspected == missing {
		object = create()
		c.SetObject(key, object)
		return object
	}
	object, _ = c.DB.EditObject(key).(T)
	return object
}

// objectToScan reads the arguments of a scan over one collection, which is nil if the key is missing.
// As in Redis, the options are checked only if there is something to scan.
func objectToScan[T store.Object](c *Call) (object T, options scanOptions, err error) {
	if options, err = parseScan(c.Args[2], nil, false); err != nil {
		return object, options, err
	}
	entry, found := c.Read(c.Args[1])
	if !found {
		return object, options, nil
	}
	if object, err = objectOf[T](entry); err != nil {
		return object, options, err
	}
	options, err = parseScan(c.Args[2], c.Args[3:], false)
	return object, options, err
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
