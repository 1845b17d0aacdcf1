package command

import (
	"bytes"
	"math/rand/v2"

	"github.com/picket-ha/picket/internal/node/set"
)

func setCommands() []Command {
	entry := func(name string, arity int, flags Flags, keys Keys, run func(*Call) error, summary string) Command {
		return Command{Name: name, Arity: arity, Flags: flags, Keys: keys, Group: "set", Summary: summary, Run: run}
	}
	one, two, all := Keys{First: 1, Last: 1, Step: 1}, Keys{First: 1, Last: 2, Step: 1}, Keys{First: 1, Last: -1, Step: 1}
	return []Command{
		entry("sadd", -3, Write|DenyOOM|Fast, one, sAdd, "Adds members."),
		entry("srem", -3, Write|Fast, one, sRem, "Removes members."),
		entry("smove", 4, Write|Fast, two, sMove, "Moves a member to another set."),
		entry("spop", -2, Write|Fast, one, sPop, "Removes random members, and returns them."),
		entry("scard", 2, ReadOnly|Fast, one, sCard, "Counts the members."),
		entry("sismember", 3, ReadOnly|Fast, one, sIsMember, "Tells whether a string is a member."),
		entry("smismember", -3, ReadOnly|Fast, one, sMIsMember, "Tells which of several strings are members."),
		entry("smembers", 2, ReadOnly, one, sMembers, "Lists the members."),
		entry("srandmember", -2, ReadOnly, one, sRandMember, "Picks members at random."),
		entry("sscan", -3, ReadOnly, one, sScan, "Lists the members, a few at a time."),
		entry("sinter", -2, ReadOnly, all, setReplying(setIntersection), "Lists the members that all the sets have."),
		entry("sunion", -2, ReadOnly, all, setReplying(setUnion), "Lists the members that any of the sets has."),
		entry("sdiff", -2, ReadOnly, all, setReplying(setDifference), "Lists the members that only the first set has."),
		entry("sintercard", -3, ReadOnly, Keys{CountAt: 1}, sInterCard, "Counts the members that all the sets have."),
		entry("sinterstore", -3, Write|DenyOOM, all, setStoring(setIntersection, "sinterstore"), "Saves SINTER's result in a key."),
		entry("sunionstore", -3, Write|DenyOOM, all, setStoring(setUnion, "sunionstore"), "Saves SUNION's result in a key."),
		entry("sdiffstore", -3, Write|DenyOOM, all, setStoring(setDifference, "sdiffstore"), "Saves SDIFF's result in a key."),
	}
}

// setHas is Has for a set that may be missing.
func setHas(s *set.Set, member []byte) bool { return s != nil && s.Has(member) }

// setToRead returns the set at a key. A missing one is empty.
func setToRead(c *Call, key []byte) (*set.Set, error) {
	s, err := readObject[*set.Set](c, key)
	if s == nil {
		s = set.New()
	}
	return s, err
}

// setInsert adds members to a key, which holds s or, if that is nil, nothing.
func setInsert(c *Call, key []byte, s *set.Set, members [][]byte) (added int64) {
	for len(members) > 0 && setHas(s, members[0]) {
		members = members[1:]
	}
	if len(members) == 0 {
		return 0
	}
	s = editOrCreate(c, key, s, set.New)
	for _, member := range members {
		added += oneIf(s.Add(member))
	}
	c.Dirtied(int(added) - 1)
	c.Changed(key, SetEvent, "sadd")
	return added
}

// setRemove removes members from a key, which holds s or, if that is nil, nothing.
func setRemove(c *Call, key []byte, s *set.Set, members [][]byte, event string) (removed int64) {
	for len(members) > 0 && !setHas(s, members[0]) {
		members = members[1:]
	}
	if len(members) == 0 {
		return 0
	}
	s = editOrCreate(c, key, s, set.New)
	for _, member := range members {
		removed += oneIf(s.Remove(member))
	}
	c.Dirtied(int(removed) - 1)
	c.Changed(key, SetEvent, event)
	c.deleteIfEmpty(key, s)
	return removed
}

func sAdd(c *Call) error {
	s, err := inspectObject[*set.Set](c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Int(setInsert(c, c.Args[1], s, c.Args[2:]))
	return nil
}

func sRem(c *Call) error {
	s, err := inspectObject[*set.Set](c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Int(setRemove(c, c.Args[1], s, c.Args[2:], "srem"))
	return nil
}

func sMove(c *Call) error {
	from, to, member := c.Args[1], c.Args[2], c.Args[3:]
	source, sourceErr := inspectObject[*set.Set](c, from)
	target, targetErr := inspectObject[*set.Set](c, to)
	if sourceErr != nil {
		return sourceErr
	}
	if targetErr != nil && source != nil {
		return targetErr
	}
	found := setHas(source, member[0])
	if found && !bytes.Equal(from, to) {
		setRemove(c, from, source, member, "srem")
		setInsert(c, to, target, member)
	}
	c.Reply.Int(oneIf(found))
	return nil
}

func sPop(c *Call) error {
	if len(c.Args) > 3 {
		return ErrSyntax
	}
	key, count, counted := c.Args[1], int64(1), len(c.Args) == 3
	if counted {
		var err error
		if count, err = Int(c.Args[2]); err != nil || count < 0 {
			return Error("ERR value is out of range, must be positive")
		}
	}
	s, err := inspectObject[*set.Set](c, key)
	switch {
	case err != nil:
		return err
	case s == nil && !counted:
		c.Reply.Null()
	case s == nil || count == 0:
		c.Reply.Set(0)
	case counted && count >= int64(s.Len()):
		replySetMembers(c, s)
		c.Dirtied(s.Len() - 1)
		c.DB.Delete(key)
		c.Changed(key, SetEvent, "spop")
		c.Host.Notify(GenericEvent, "del", c.DB.Index(), key)
		c.Replicate([]byte("DEL"), key)
	case counted:
		c.Reply.Set(int(count))
		setPopSome(c, key, s, int(count))
	default:
		setPopOne(c, key, s)
	}
	return nil
}

func setPopOne(c *Call, key []byte, s *set.Set) {
	s = editOrCreate(c, key, s, set.New)
	member := s.Pop(rand.IntN(s.Len()))
	c.Reply.Bulk(member)
	c.Changed(key, SetEvent, "spop")
	c.deleteIfEmpty(key, s)
	c.Replicate([]byte("SREM"), key, member)
}

// setPopSome sends count members as it removes them, and tells the replicas which they were.
func setPopSome(c *Call, key []byte, s *set.Set, count int) {
	at, draw := s.Index(), distinctPlaces(s.Len(), count)
	members := make([][]byte, count)
	for i := range members {
		members[i] = bytes.Clone(at(draw()))
		c.Reply.Bulk(members[i])
	}
	setRemove(c, key, s, members, "spop")
	c.replicateInBatches("SREM", key, members)
}

func sCard(c *Call) error {
	s, err := setToRead(c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Int(int64(s.Len()))
	return nil
}

func sIsMember(c *Call) error {
	s, err := readObject[*set.Set](c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Int(oneIf(setHas(s, c.Args[2])))
	return nil
}

func sMIsMember(c *Call) error {
	s, err := readObject[*set.Set](c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		c.Reply.Int(oneIf(setHas(s, member)))
	}
	return nil
}

func sMembers(c *Call) error {
	s, err := setToRead(c, c.Args[1])
	if err != nil {
		return err
	}
	replySetMembers(c, s)
	return nil
}

func replySetMembers(c *Call, s *set.Set) {
	c.Reply.Set(s.Len())
	for member := range s.All() {
		c.Reply.Bulk(member)
	}
}

func sRandMember(c *Call) (err error) {
	if len(c.Args) > 3 {
		return ErrSyntax
	}
	count, counted := int64(1), len(c.Args) == 3
	if counted {
		if count, err = parseSampleCount(c.Args[2]); err != nil {
			return err
		}
	}
	s, err := setToRead(c, c.Args[1])
	if err != nil {
		return err
	}
	switch at := s.Index(); {
	case counted:
		return c.replySample(s.Len(), count, false, func(place int) { c.Reply.Bulk(at(place)) })
	case s.Len() == 0:
		c.Reply.Null()
	default:
		c.Reply.Bulk(at(rand.IntN(s.Len())))
	}
	return nil
}

func sScan(c *Call) error {
	s, options, err := objectToScan[*set.Set](c)
	if err != nil {
		return err
	}
	var next uint64
	var items [][]byte
	if s != nil {
		next = s.Scan(options.cursor, options.count, func(member []byte) {
			if options.matches(member) {
				items = append(items, bytes.Clone(member))
			}
		})
	}
	replyScan(c, next, items)
	return nil
}
