package command

import (
	"bytes"
	"math"

	"github.com/picket-ha/picket/internal/node/list"
)

func listCommands() []Command {
	one, two, allButLast := Keys{First: 1, Last: 1, Step: 1}, Keys{First: 1, Last: 2, Step: 1}, Keys{First: 1, Last: -2, Step: 1}
	const grows = Write | DenyOOM
	entry := func(name string, arity int, flags Flags, keys Keys, run func(*Call) error, summary string) Command {
		return Command{Name: name, Arity: arity, Flags: flags, Keys: keys, Group: "list", Summary: summary, Run: run}
	}
	return []Command{
		entry("lpush", -3, grows|Fast, one, listHead.push, "Adds elements at the head of a list."),
		entry("rpush", -3, grows|Fast, one, listTail.push, "Adds elements at the tail of a list."),
		entry("lpushx", -3, grows|Fast, one, listHead.pushExisting, "Adds elements at the head of a list that exists."),
		entry("rpushx", -3, grows|Fast, one, listTail.pushExisting, "Adds elements at the tail of a list that exists."),
		entry("lpop", -2, Write|Fast, one, listHead.pop, "Takes elements from the head of a list."),
		entry("rpop", -2, Write|Fast, one, listTail.pop, "Takes elements from the tail of a list."),
		entry("llen", 2, ReadOnly|Fast, one, listLen, "Counts the elements of a list."),
		entry("lindex", 3, ReadOnly, one, listIndex, "Reads the element at an index."),
		entry("lset", 4, grows, one, listSet, "Replaces the element at an index."),
		entry("linsert", 5, grows, one, listInsert, "Adds an element next to another."),
		entry("lrange", 4, ReadOnly, one, listRange, "Reads the elements between two indexes."),
		entry("ltrim", 4, Write, one, listTrim, "Keeps only the elements between two indexes."),
		entry("lrem", 4, Write, one, listRemove, "Removes occurrences of an element."),
		entry("lpos", -3, ReadOnly, one, listPosition, "Finds the indexes of an element."),
		entry("lmove", 5, grows, two, listMove, "Moves an element from an end of one list to an end of another."),
		entry("rpoplpush", 3, grows, two, listRotate, "Moves the tail of one list to the head of another."),
		entry("lmpop", -4, Write, Keys{CountAt: 1}, listMultiPop, "Takes elements from the first of several lists that has any."),
		entry("blpop", -3, Write|Blocking, allButLast, listHead.blockingPop, "Takes the head of one of several lists, or waits for one."),
		entry("brpop", -3, Write|Blocking, allButLast, listTail.blockingPop, "Takes the tail of one of several lists, or waits for one."),
		entry("blmove", 6, grows|Blocking, two, listBlockingMove, "LMOVE that waits for an element."),
		entry("brpoplpush", 4, grows|Blocking, two, listBlockingRotate, "RPOPLPUSH that waits for an element."),
		entry("blmpop", -5, Write|Blocking, Keys{CountAt: 2}, listBlockingMultiPop, "LMPOP that waits for an element."),
	}
}

// indexRange is a first and a last index, where a negative one counts from the end.
type indexRange struct{ first, last int64 }

func parseIndexRange(first, last []byte) (r indexRange, err error) {
	if r.first, err = Int(first); err != nil {
		return r, err
	}
	r.last, err = Int(last)
	return r, err
}

// within returns the part that a collection has, as [from, to).
func (r indexRange) within(length int) (from, to int) {
	if r.first < 0 {
		r.first = max(r.first+int64(length), 0)
	}
	if r.last < 0 {
		r.last += int64(length)
	}
	if r.last = min(r.last, int64(length)-1); r.first > r.last {
		return 0, 0
	}
	return int(r.first), int(r.last) + 1
}

// listSignedCount reads an integer whose sign gives a direction. Like a sample's count, it must have a negation.
func listSignedCount(arg []byte) (int64, error) { return parseSampleCount(arg) }

// intAtLeast reads an integer. Anything else, or a smaller one, gets the same complaint.
func intAtLeast(arg []byte, least int64, complaint Error) (int, error) {
	n, err := Int(arg)
	if err != nil || n < least {
		return 0, complaint
	}
	return int(min(n, math.MaxInt)), nil
}

func listLen(c *Call) error {
	l, err := readObject[*list.List](c, c.Args[1])
	if l == nil {
		c.Reply.Int(0)
		return err
	}
	c.Reply.Int(int64(l.Len()))
	return nil
}

func listParseIndex(l *list.List, arg []byte) (index int, inRange bool, err error) {
	n, err := Int(arg)
	if n < 0 {
		n += int64(l.Len())
	}
	return int(n), err == nil && n >= 0 && n < int64(l.Len()), err
}

func listIndex(c *Call) error {
	l, err := readObject[*list.List](c, c.Args[1])
	if l == nil {
		c.Reply.Null()
		return err
	}
	index, inRange, err := listParseIndex(l, c.Args[2])
	if !inRange {
		c.Reply.Null()
		return err
	}
	c.Reply.Bulk(l.At(index))
	return nil
}

func listSet(c *Call) error {
	l, err := editObject[*list.List](c, c.Args[1])
	if err != nil {
		return err
	}
	if l == nil {
		return ErrNoSuchKey
	}
	index, inRange, err := listParseIndex(l, c.Args[2])
	if err != nil {
		return err
	}
	if !inRange {
		return Error("ERR index out of range")
	}
	l.Set(index, c.Args[3])
	c.Changed(c.Args[1], ListEvent, "lset")
	c.Reply.Simple("OK")
	return nil
}

func listInsert(c *Call) error {
	index := 0
	if Is(c.Args[2], "after") {
		index = 1
	} else if !Is(c.Args[2], "before") {
		return ErrSyntax
	}
	l, err := editObject[*list.List](c, c.Args[1])
	if l == nil {
		c.Reply.Int(0)
		return err
	}
	found := false
	for element := range l.All() {
		if found = bytes.Equal(element, c.Args[3]); found {
			break
		}
		index++
	}
	if !found {
		c.Reply.Int(-1)
		return nil
	}
	l.Insert(index, c.Args[4])
	c.Changed(c.Args[1], ListEvent, "linsert")
	c.Reply.Int(int64(l.Len()))
	return nil
}

func listRange(c *Call) error {
	indexes, err := parseIndexRange(c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	l, err := readObject[*list.List](c, c.Args[1])
	if l == nil {
		c.Reply.Array(0)
		return err
	}
	from, to := indexes.within(l.Len())
	c.Reply.Array(to - from)
	for element := range l.From(from) {
		if from++; from > to {
			break
		}
		c.Reply.Bulk(element)
	}
	return nil
}

func listTrim(c *Call) error {
	key := c.Args[1]
	indexes, err := parseIndexRange(c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	l, err := editObject[*list.List](c, key)
	c.Reply.Simple("OK")
	if l == nil {
		return err
	}
	from, to := indexes.within(l.Len())
	removed := l.Len() - (to - from)
	if removed == 0 { // Redis tells watchers and subscribers all the same, but not replicas.
		c.Host.Modified(c.DB.Index(), key)
		c.Host.Notify(ListEvent, "ltrim", c.DB.Index(), key)
		return nil
	}
	l.DropBack(l.Len() - to)
	l.DropFront(from)
	listShrank(c, key, l, removed, "ltrim")
	return nil
}

// listShrank reports that elements were removed, and deletes a list that has none left.
func listShrank(c *Call, key []byte, l *list.List, removed int, event string) {
	c.Dirtied(removed - 1)
	c.Changed(key, ListEvent, event)
	c.deleteIfEmpty(key, l)
}

func listRemove(c *Call) error {
	count, err := listSignedCount(c.Args[2])
	if err != nil {
		return err
	}
	l, err := editObject[*list.List](c, c.Args[1])
	if l == nil {
		c.Reply.Int(0)
		return err
	}
	var removed int
	switch length := int64(l.Len()); {
	case count < 0:
		removed = l.RemoveLast(c.Args[3], int(min(-count, length)))
	case count > 0:
		removed = l.RemoveFirst(c.Args[3], int(min(count, length)))
	default:
		removed = l.RemoveFirst(c.Args[3], l.Len())
	}
	if removed > 0 {
		listShrank(c, c.Args[1], l, removed, "lrem")
	}
	c.Reply.Int(int64(removed))
	return nil
}

// listSearch holds the options of LPOS. A count or a maxLength of 0 is no limit.
type listSearch struct {
	rank             int64
	count, maxLength int
	hasCount         bool
}

func listParseSearch(options [][]byte) (search listSearch, err error) {
	search = listSearch{rank: 1, count: 1}
	for ; len(options) > 0 && err == nil; options = options[2:] {
		switch {
		case len(options) == 1:
			return search, ErrSyntax
		case Is(options[0], "rank"):
			if search.rank, err = listSignedCount(options[1]); err == nil && search.rank == 0 {
				err = Error("ERR RANK can't be zero: use 1 to start from the first match, " +
					"2 from the second ... or use negative to start from the end of the list")
			}
		case Is(options[0], "count"):
			search.hasCount = true
			search.count, err = intAtLeast(options[1], 0, "ERR COUNT can't be negative")
		case Is(options[0], "maxlen"):
			search.maxLength, err = intAtLeast(options[1], 0, "ERR MAXLEN can't be negative")
		default:
			err = ErrSyntax
		}
	}
	return search, err
}

// reply writes the index of each match, and returns how many.
func (s listSearch) reply(c *Call, l *list.List, sought []byte) (found int) {
	elements, index, step, skip := l.All(), 0, 1, s.rank-1
	if s.rank < 0 {
		elements, index, step, skip = l.Backward(), l.Len()-1, -1, -s.rank-1
	}
	seen := 0
	for element := range elements {
		if bytes.Equal(element, sought) {
			if skip--; skip < 0 {
				c.Reply.Int(int64(index))
				found++
			}
		}
		index += step
		if seen++; seen == s.maxLength || found > 0 && found == s.count {
			break
		}
	}
	return found
}

func listPosition(c *Call) error {
	search, err := listParseSearch(c.Args[3:])
	if err != nil {
		return err
	}
	l, err := readObject[*list.List](c, c.Args[1])
	switch {
	case err != nil:
		return err
	case search.hasCount && l == nil:
		c.Reply.Array(0)
	case search.hasCount:
		start := c.Reply.Begin()
		c.Reply.EndArray(start, search.reply(c, l, c.Args[2]))
	case l == nil || search.reply(c, l, c.Args[2]) == 0:
		c.Reply.Null()
	}
	return nil
}
