package command

import (
	"github.com/picket-ha/picket/internal/node/list"
	"github.com/picket-ha/picket/internal/node/store"
)

// listEnd is where a command pushes or pops.
type listEnd bool

const (
	listHead listEnd = false
	listTail listEnd = true
)

func listParseEnd(arg []byte) (listEnd, error) {
	if !Is(arg, "left") && !Is(arg, "right") {
		return listHead, ErrSyntax
	}
	return listEnd(Is(arg, "right")), nil
}

// pick returns the word for this end.
func (end listEnd) pick(head, tail string) string {
	if end == listHead {
		return head
	}
	return tail
}

// add pushes elements to l, or to a new list at the key if l is nil, and returns the length.
func (end listEnd) add(c *Call, key []byte, l *list.List, elements ...[]byte) int {
	if l == nil {
		l = list.New()
		c.SetObject(key, l)
	}
	for _, element := range elements {
		if end == listHead {
			l.PushFront(element)
		} else {
			l.PushBack(element)
		}
	}
	c.Dirtied(len(elements) - 1)
	c.Changed(key, ListEvent, end.pick("lpush", "rpush"))
	return l.Len()
}

// take writes the n elements nearest to this end as replies, and removes them. n is not 0.
func (end listEnd) take(c *Call, l *list.List, n int) {
	left := n
	if end == listHead {
		for element := range l.All() {
			c.Reply.Bulk(element)
			if left--; left == 0 {
				break
			}
		}
		l.DropFront(n)
		return
	}
	for element := range l.Backward() {
		c.Reply.Bulk(element)
		if left--; left == 0 {
			break
		}
	}
	l.DropBack(n)
}

// popFrom is take, with the report of the change.
func (end listEnd) popFrom(c *Call, key []byte, l *list.List, n int) {
	end.take(c, l, n)
	listShrank(c, key, l, n, end.pick("lpop", "rpop"))
}

func (end listEnd) push(c *Call) error {
	l, err := editObject[*list.List](c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Int(int64(end.add(c, c.Args[1], l, c.Args[2:]...)))
	return nil
}

func (end listEnd) pushExisting(c *Call) error {
	l, err := editObject[*list.List](c, c.Args[1])
	if l == nil {
		c.Reply.Int(0)
		return err
	}
	c.Reply.Int(int64(end.add(c, c.Args[1], l, c.Args[2:]...)))
	return nil
}

func (end listEnd) pop(c *Call) error {
	if len(c.Args) > 3 {
		return ArityError(end.pick("lpop", "rpop"))
	}
	count, err := parsePopCount(c.Args[2:])
	if err != nil {
		return err
	}
	l, err := editObject[*list.List](c, c.Args[1])
	switch hasCount := len(c.Args) == 3; {
	case err != nil:
		return err
	case l == nil && hasCount:
		c.Reply.NullArray()
		return nil
	case l == nil:
		c.Reply.Null()
		return nil
	case hasCount:
		count = min(count, l.Len())
		c.Reply.Array(count)
	}
	if count > 0 {
		end.popFrom(c, c.Args[1], l, count)
	}
	return nil
}

func (end listEnd) blockingPop(c *Call) error {
	keys := c.Args[1 : len(c.Args)-1]
	key, l, err := awaitObject[*list.List](c, keys, store.List, c.Args[len(c.Args)-1])
	if l == nil {
		return err
	}
	c.Reply.Array(2)
	c.Reply.Bulk(key)
	end.popFrom(c, key, l, 1)
	c.Replicate([]byte(end.pick("LPOP", "RPOP")), key)
	return nil
}

func listMultiPop(c *Call) error {
	pop, err := parseMultiPop(c.Args[1:], "left", "right")
	if err != nil {
		return err
	}
	key, l, err := firstObject[*list.List](c, pop.keys)
	if l == nil {
		c.Reply.NullArray()
		return err
	}
	listPopMany(c, key, l, pop)
	return nil
}

func listBlockingMultiPop(c *Call) error {
	pop, err := parseMultiPop(c.Args[2:], "left", "right")
	if err != nil {
		return err
	}
	key, l, err := awaitObject[*list.List](c, pop.keys, store.List, c.Args[1])
	if l != nil {
		listPopMany(c, key, l, pop)
	}
	return err
}

func listPopMany(c *Call, key []byte, l *list.List, pop multiPop) {
	end, count := listEnd(pop.fromEnd), min(pop.count, l.Len())
	c.Reply.Array(2)
	c.Reply.Bulk(key)
	c.Reply.Array(count)
	end.popFrom(c, key, l, count)
	c.Replicate([]byte(end.pick("LPOP", "RPOP")), key, Digits(int64(count)))
}

// listRoute is where an element leaves the list of the first key, and enters that of the second.
type listRoute struct{ from, to listEnd }

func listParseRoute(c *Call) (route listRoute, err error) {
	if route.from, err = listParseEnd(c.Args[3]); err != nil {
		return route, err
	}
	route.to, err = listParseEnd(c.Args[4])
	return route, err
}

func (r listRoute) move(c *Call) (moved bool, err error) {
	source, err := editObject[*list.List](c, c.Args[1])
	if source == nil {
		return false, err
	}
	target, err := editObject[*list.List](c, c.Args[2])
	if err != nil {
		return false, err
	}
	length := len(source.At(0))
	if r.from == listTail {
		length = len(source.At(source.Len() - 1))
	}
	// The two lists may be one, so the element to push is the reply's copy of it.
	r.from.take(c, source, 1)
	end := len(c.Reply.Buf) - len("\r\n")
	r.to.add(c, c.Args[2], target, c.Reply.Buf[end-length:end])
	listShrank(c, c.Args[1], source, 1, r.from.pick("lpop", "rpop"))
	return true, nil
}

func (r listRoute) moveNow(c *Call) error {
	moved, err := r.move(c)
	if !moved {
		c.Reply.Null()
	}
	return err
}

// moveOrBlock takes the last argument as the timeout, and replicates the others under the plain command's name.
func (r listRoute) moveOrBlock(c *Call, plainName string) error {
	last := len(c.Args) - 1
	deadline, err := c.blockDeadline(c.Args[last])
	if err != nil {
		return err
	}
	switch moved, err := r.move(c); {
	case err != nil:
		return err
	case moved:
		c.Replicate(append([][]byte{[]byte(plainName)}, c.Args[1:last]...)...)
	case c.CanBlock:
		c.Blocked = &Block{Keys: c.Args[1:2], Type: store.List, Deadline: deadline}
	default:
		c.Reply.Null()
	}
	return nil
}

func listMove(c *Call) error {
	route, err := listParseRoute(c)
	if err != nil {
		return err
	}
	return route.moveNow(c)
}

func listBlockingMove(c *Call) error {
	route, err := listParseRoute(c)
	if err != nil {
		return err
	}
	return route.moveOrBlock(c, "LMOVE")
}

func listRotate(c *Call) error { return listRoute{listTail, listHead}.moveNow(c) }

func listBlockingRotate(c *Call) error {
	return listRoute{listTail, listHead}.moveOrBlock(c, "RPOPLPUSH")
}
