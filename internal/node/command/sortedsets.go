package command

import (
	"math"

	"github.com/picket-ha/picket/internal/node/zset"
)

func sortedSetCommands() []Command {
	one, two, allButLast := Keys{First: 1, Last: 1, Step: 1}, Keys{First: 1, Last: 2, Step: 1}, Keys{First: 1, Last: -2, Step: 1}
	counted, oneAndCounted := Keys{CountAt: 1}, Keys{First: 1, Last: 1, Step: 1, CountAt: 2}
	const grows = Write | DenyOOM
	entry := func(name string, arity int, flags Flags, keys Keys, run func(*Call) error, summary string) Command {
		return Command{Name: name, Arity: arity, Flags: flags, Keys: keys, Group: "sorted-set", Summary: summary, Run: run}
	}
	return []Command{
		entry("zadd", -4, grows|Fast, one, zsetAddOptions{}.run, "Adds members to a sorted set, or changes their scores."),
		entry("zincrby", 4, grows|Fast, one, zsetAddOptions{increment: true}.run, "Adds to the score of a member."),
		entry("zrem", -3, Write|Fast, one, zsetRemove, "Removes members."),
		entry("zcard", 2, ReadOnly|Fast, one, zsetLen, "Counts the members of a sorted set."),
		entry("zscore", 3, ReadOnly|Fast, one, zsetScores, "Reads the score of a member."),
		entry("zmscore", -3, ReadOnly|Fast, one, zsetManyScores, "Reads the scores of several members."),
		entry("zrank", -3, ReadOnly|Fast, one, zsetAscending.rank, "Finds a member's place, counting from the lowest score."),
		entry("zrevrank", -3, ReadOnly|Fast, one, zsetDescending.rank, "Finds a member's place, counting from the highest score."),
		entry("zcount", 4, ReadOnly|Fast, one, zsetByScore.count, "Counts the members between two scores."),
		entry("zlexcount", 4, ReadOnly|Fast, one, zsetByLex.count, "Counts the members between two strings."),
		entry("zrange", -4, ReadOnly, one, zsetQuery{open: true}.read, "Reads a range by rank, score or bytes."),
		entry("zrangestore", -5, grows, two, zsetQuery{open: true, stores: true}.store, "Stores a range under another key."),
		entry("zrevrange", -4, ReadOnly, one, zsetQuery{order: zsetDescending}.read, "Reads a range of ranks, highest first."),
		entry("zrangebyscore", -4, ReadOnly, one, zsetQuery{by: zsetByScore}.read, "Reads the members between two scores."),
		entry("zrevrangebyscore", -4, ReadOnly, one, zsetQuery{by: zsetByScore, order: zsetDescending}.read,
			"Reads the members between two scores, highest first."),
		entry("zrangebylex", -4, ReadOnly, one, zsetQuery{by: zsetByLex}.read, "Reads the members between two strings."),
		entry("zrevrangebylex", -4, ReadOnly, one, zsetQuery{by: zsetByLex, order: zsetDescending}.read,
			"Reads the members between two strings, highest first."),
		entry("zremrangebyrank", 4, Write, one, zsetByRank.remover("zremrangebyrank"), "Removes the members between two ranks."),
		entry("zremrangebyscore", 4, Write, one, zsetByScore.remover("zremrangebyscore"), "Removes the members between two scores."),
		entry("zremrangebylex", 4, Write, one, zsetByLex.remover("zremrangebylex"), "Removes the members between two strings."),
		entry("zpopmin", -2, Write|Fast, one, zsetAscending.pop, "Takes the members with the lowest scores."),
		entry("zpopmax", -2, Write|Fast, one, zsetDescending.pop, "Takes the members with the highest scores."),
		entry("zmpop", -4, Write, counted, zsetMultiPop, "Takes members from the first of several sorted sets that has any."),
		entry("bzpopmin", -3, Write|Blocking|Fast, allButLast, zsetAscending.blockingPop,
			"Takes the lowest member of one of several sorted sets, or waits for one."),
		entry("bzpopmax", -3, Write|Blocking|Fast, allButLast, zsetDescending.blockingPop,
			"Takes the highest member of one of several sorted sets, or waits for one."),
		entry("bzmpop", -5, Write|Blocking, Keys{CountAt: 2}, zsetBlockingMultiPop, "ZMPOP that waits for a member."),
		entry("zrandmember", -2, ReadOnly, one, zsetRandom, "Reads members at random."),
		entry("zscan", -3, ReadOnly, one, zsetScan, "Reads the members and scores a few at a time."),
		entry("zunion", -3, ReadOnly, counted, zsetUnion.read, "Reads the members that are in any of several sets."),
		entry("zinter", -3, ReadOnly, counted, zsetIntersection.read, "Reads the members that are in all of several sets."),
		entry("zdiff", -3, ReadOnly, counted, zsetDifference.read, "Reads the members that only the first of several sets has."),
		entry("zunionstore", -4, grows, oneAndCounted, zsetUnion.store, "Stores the result of ZUNION."),
		entry("zinterstore", -4, grows, oneAndCounted, zsetIntersection.store, "Stores the result of ZINTER."),
		entry("zdiffstore", -4, grows, oneAndCounted, zsetDifference.store, "Stores the result of ZDIFF."),
		entry("zintercard", -3, ReadOnly, counted, zsetCountCommon, "Counts the members that are in all of several sets."),
	}
}

type zsetAddOptions struct {
	onlyNew, onlyExisting, onlyGreater, onlyLess, countChanged, increment bool
}

// parse reads the options, and returns the pairs of a score and a member that follow them.
func (o *zsetAddOptions) parse(args [][]byte) (pairs [][]byte, err error) {
	for len(args) > 0 && o.set(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return nil, ErrSyntax
	case o.onlyNew && o.onlyExisting:
		return nil, Error("ERR XX and NX options at the same time are not compatible")
	case o.onlyNew && (o.onlyGreater || o.onlyLess) || o.onlyGreater && o.onlyLess:
		return nil, Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.increment && len(args) > 2:
		return nil, Error("ERR INCR option supports a single increment-element pair")
	}
	return args, nil
}

func (o *zsetAddOptions) set(arg []byte) (isOption bool) {
	switch {
	case Is(arg, "nx"):
		o.onlyNew = true
	case Is(arg, "xx"):
		o.onlyExisting = true
	case Is(arg, "gt"):
		o.onlyGreater = true
	case Is(arg, "lt"):
		o.onlyLess = true
	case Is(arg, "ch"):
		o.countChanged = true
	case Is(arg, "incr"):
		o.increment = true
	default:
		return false
	}
	return true
}

// zsetPut sets a score. A small set drops the sign of a zero, which clients of Redis can see too.
func zsetPut(z *zset.Set, member []byte, score float64) {
	z.Set(member, score)
	if score == 0 && math.Signbit(score) && z.IsSmall() {
		z.Set(member, 0)
	}
}

// zsetOutcome is what ZADD did with one member.
type zsetOutcome uint8

const (
	zsetSkipped zsetOutcome = iota
	zsetUnchanged
	zsetUpdated
	zsetAdded
	zsetOutcomes
)

// apply returns the member's new score. If that is NaN, it has changed nothing.
func (o zsetAddOptions) apply(z *zset.Set, member []byte, score float64) (zsetOutcome, float64) {
	old, exists := z.Score(member)
	if exists && o.onlyNew || !exists && o.onlyExisting {
		return zsetSkipped, 0
	}
	if !exists {
		zsetPut(z, member, score)
		return zsetAdded, score
	}
	if o.increment {
		score += old
	}
	switch {
	case math.IsNaN(score), o.onlyGreater && score <= old, o.onlyLess && score >= old:
		return zsetSkipped, score
	case score == old:
		return zsetUnchanged, score
	}
	zsetPut(z, member, score)
	return zsetUpdated, score
}

func (o zsetAddOptions) run(c *Call) error {
	key := c.Args[1]
	pairs, err := o.parse(c.Args[2:])
	if err != nil {
		return err
	}
	scores := make([]float64, 0, 16)
	for i := 0; i < len(pairs); i += 2 {
		score, err := Float(pairs[i])
		if err != nil {
			return err
		}
		scores = append(scores, score)
	}
	z, err := editObject[*zset.Set](c, key)
	if err != nil {
		return err
	}
	if z == nil && !o.onlyExisting {
		z = zset.New()
		c.SetObject(key, z)
	}
	if z != nil {
		z.Expect(len(scores))
	}
	var tally [zsetOutcomes]int
	outcome, score := zsetSkipped, 0.0
	for i := 0; z != nil && i < len(scores); i++ {
		outcome, score = o.apply(z, pairs[2*i+1], scores[i])
		tally[outcome]++
	}
	changed, event := tally[zsetAdded]+tally[zsetUpdated], "zadd"
	switch {
	case math.IsNaN(score):
		return Error("ERR resulting score is not a number (NaN)")
	case o.increment && outcome == zsetSkipped:
		c.Reply.Null()
	case o.increment:
		event = "zincr"
		c.Reply.Double(score)
	case o.countChanged:
		c.Reply.Int(int64(changed))
	default:
		c.Reply.Int(int64(tally[zsetAdded]))
	}
	zsetChanged(c, key, z, changed, event)
	return nil
}

// zsetChanged reports changes to members, if there were any, and deletes a set that has none left.
func zsetChanged(c *Call, key []byte, z *zset.Set, changes int, event string) {
	if changes > 0 {
		c.Dirtied(changes - 1)
		c.Changed(key, SortedSetEvent, event)
		c.deleteIfEmpty(key, z)
	}
}

// zsetStore replaces a key with a result, which may be empty, and replies with its size.
func zsetStore(c *Call, key []byte, result *zset.Set, event string) {
	c.storeResult(key, result, SortedSetEvent, event)
}

func zsetRemove(c *Call) error {
	z, err := editObject[*zset.Set](c, c.Args[1])
	if z == nil {
		c.Reply.Int(0)
		return err
	}
	removed := 0
	for _, member := range c.Args[2:] {
		if z.Delete(member) {
			removed++
		}
	}
	zsetChanged(c, c.Args[1], z, removed, "zrem")
	c.Reply.Int(int64(removed))
	return nil
}

func zsetLen(c *Call) error {
	z, err := readObject[*zset.Set](c, c.Args[1])
	if z == nil {
		c.Reply.Int(0)
		return err
	}
	c.Reply.Int(int64(z.Len()))
	return nil
}

func zsetScores(c *Call) error {
	z, err := readObject[*zset.Set](c, c.Args[1])
	if err != nil {
		return err
	}
	for _, member := range c.Args[2:] {
		if z == nil {
			c.Reply.Null()
		} else if score, found := z.Score(member); found {
			c.Reply.Double(score)
		} else {
			c.Reply.Null()
		}
	}
	return nil
}

func zsetManyScores(c *Call) error {
	c.Reply.Array(len(c.Args) - 2)
	return zsetScores(c)
}

func (order zsetOrder) rank(c *Call) error {
	withScore := len(c.Args) == 4
	if len(c.Args) > 4 {
		return ArityError(order.pick("zrank", "zrevrank"))
	}
	if withScore && !Is(c.Args[3], "withscore") {
		return ErrSyntax
	}
	z, err := readObject[*zset.Set](c, c.Args[1])
	rank, score, found := 0, 0.0, false
	if z != nil {
		rank, score, found = z.Rank(c.Args[2])
	}
	if found && order == zsetDescending {
		rank = z.Len() - 1 - rank
	}
	switch {
	case found && withScore:
		c.Reply.Array(2)
		c.Reply.Int(int64(rank))
		c.Reply.Double(score)
	case found:
		c.Reply.Int(int64(rank))
	case withScore:
		c.Reply.NullArray()
	default:
		c.Reply.Null()
	}
	return err
}
