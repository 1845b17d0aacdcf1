package command

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/picket-ha/picket/internal/node/zset"
	"github.com/picket-ha/picket/internal/resp"
)

// zsetOrder is the direction in which a command goes through a sorted set.
type zsetOrder bool

const (
	zsetAscending  zsetOrder = false
	zsetDescending zsetOrder = true
)

// pick returns the word for this direction.
func (order zsetOrder) pick(ascending, descending string) string {
	if order == zsetAscending {
		return ascending
	}
	return descending
}

// narrow returns the part of a span that is [from, to) when counted in this direction.
func (order zsetOrder) narrow(span zset.Span, from, to int) zset.Span {
	if order == zsetAscending {
		return zset.Span{From: span.From + from, To: span.From + to}
	}
	return zset.Span{From: span.To - to, To: span.To - from}
}

// zsetLayout is how members are written in a reply.
type zsetLayout uint8

const (
	zsetBare zsetLayout = iota
	zsetFlatPairs
	zsetNestedPairs
)

func zsetLayoutFor(c *Call, withScores bool) zsetLayout {
	switch {
	case !withScores:
		return zsetBare
	case c.Reply.Protocol == resp.RESP3:
		return zsetNestedPairs
	default:
		return zsetFlatPairs
	}
}

func (layout zsetLayout) begin(c *Call, members int) {
	if layout == zsetFlatPairs {
		members *= 2
	}
	c.Reply.Array(members)
}

func (layout zsetLayout) write(c *Call, member []byte, score float64) {
	if layout == zsetNestedPairs {
		c.Reply.Array(2)
	}
	c.Reply.Bulk(member)
	if layout != zsetBare {
		c.Reply.Double(score)
	}
}

func (layout zsetLayout) writeSpan(c *Call, z *zset.Set, span zset.Span, order zsetOrder) {
	for member, score := range z.Walk(span, bool(order)) {
		layout.write(c, member, score)
	}
}

// zsetBy is what the two ends of a range are.
type zsetBy uint8

const (
	zsetByRank zsetBy = iota
	zsetByScore
	zsetByLex
)

// zsetRange holds the ends of a range, in the fields that by selects.
type zsetRange struct {
	by                  zsetBy
	ranks               indexRange
	lowScore, highScore zset.ScoreCut
	lowLex, highLex     zset.LexCut
}

func (by zsetBy) parse(low, high []byte) (r zsetRange, err error) {
	r.by = by
	var lowErr, highErr error
	switch by {
	case zsetByRank:
		r.ranks, err = parseIndexRange(low, high)
		return r, err
	case zsetByScore:
		r.lowScore, lowErr = zsetParseScoreCut(low, false)
		r.highScore, highErr = zsetParseScoreCut(high, true)
	case zsetByLex:
		r.lowLex, lowErr = zsetParseLexCut(low, false)
		r.highLex, highErr = zsetParseLexCut(high, true)
	}
	if lowErr != nil {
		return r, lowErr
	}
	return r, highErr
}

// zsetParseScoreCut is more lenient than Float, as Redis is here: no digits
// mean 0, spaces may lead, and a number out of range is rounded.
func zsetParseScoreCut(arg []byte, isHigh bool) (zset.ScoreCut, error) {
	arg, exclusive := bytes.CutPrefix(arg, []byte("("))
	cut := zset.ScoreCut{After: isHigh != exclusive}
	if len(arg) == 0 {
		return cut, nil
	}
	arg = bytes.TrimLeft(arg, " \t\n\v\f\r")
	var err error
	if cut.Score, err = Float(arg); err == nil {
		return cut, nil
	}
	cut.Score, err = strconv.ParseFloat(string(arg), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || math.IsNaN(cut.Score) || bytes.IndexByte(arg, '_') >= 0 {
		return cut, Error("ERR min or max is not a float")
	}
	return cut, nil
}

func zsetParseLexCut(arg []byte, isHigh bool) (zset.LexCut, error) {
	switch {
	case string(arg) == "-" || string(arg) == "+":
		return zset.LexCut{End: arg[0] == '+'}, nil
	case len(arg) > 0 && (arg[0] == '(' || arg[0] == '['):
		return zset.LexCut{Member: arg[1:], After: isHigh != (arg[0] == '(')}, nil
	default:
		return zset.LexCut{}, Error("ERR min or max not valid string range item")
	}
}

// in returns the ranks that the range covers. Only a range by rank depends on the order.
func (r *zsetRange) in(z *zset.Set, order zsetOrder) zset.Span {
	switch r.by {
	case zsetByScore:
		return z.ByScore(r.lowScore, r.highScore)
	case zsetByLex:
		return z.ByLex(r.lowLex, r.highLex)
	default:
		from, to := r.ranks.within(z.Len())
		return order.narrow(zset.Span{To: z.Len()}, from, to)
	}
}

func (by zsetBy) count(c *Call) error {
	r, err := by.parse(c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	z, err := readObject[*zset.Set](c, c.Args[1])
	if z == nil {
		c.Reply.Int(0)
		return err
	}
	c.Reply.Int(int64(r.in(z, zsetAscending).Len()))
	return nil
}

func (by zsetBy) remover(event string) func(*Call) error {
	return func(c *Call) error {
		r, err := by.parse(c.Args[2], c.Args[3])
		if err != nil {
			return err
		}
		z, err := editObject[*zset.Set](c, c.Args[1])
		if z == nil {
			c.Reply.Int(0)
			return err
		}
		span := r.in(z, zsetAscending)
		z.DeleteSpan(span)
		zsetChanged(c, c.Args[1], z, span.Len(), event)
		c.Reply.Int(int64(span.Len()))
		return nil
	}
}

// zsetQuery is a command of the ZRANGE family. The table fills in what its name implies.
type zsetQuery struct {
	by    zsetBy
	order zsetOrder
	// open lets the options choose by and order.
	open, stores bool

	withScores bool
	// A negative limit is none.
	offset, limit int64
}

func (q *zsetQuery) parseOptions(options [][]byte) (err error) {
	q.limit = -1
	for ; len(options) > 0; options = options[1:] {
		switch option := options[0]; {
		case !q.stores && Is(option, "withscores"):
			q.withScores = true
		case len(options) >= 3 && Is(option, "limit"):
			if q.offset, err = Int(options[1]); err != nil {
				return err
			}
			if q.limit, err = Int(options[2]); err != nil {
				return err
			}
			options = options[2:]
		case q.open && q.order == zsetAscending && Is(option, "rev"):
			q.order = zsetDescending
		case q.open && q.by == zsetByRank && Is(option, "byscore"):
			q.by = zsetByScore
		case q.open && q.by == zsetByRank && Is(option, "bylex"):
			q.by = zsetByLex
		default:
			return ErrSyntax
		}
	}
	if q.by == zsetByRank && q.limit != -1 {
		return Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	}
	if q.by == zsetByLex && q.withScores {
		return Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	}
	return nil
}

// find reads "key start stop option...". The set is nil if the key is missing.
func (q *zsetQuery) find(c *Call, args [][]byte) (z *zset.Set, span zset.Span, err error) {
	if err := q.parseOptions(args[3:]); err != nil {
		return nil, span, err
	}
	low, high := args[1], args[2]
	if q.order == zsetDescending && q.by != zsetByRank {
		low, high = high, low
	}
	r, err := q.by.parse(low, high)
	if err != nil {
		return nil, span, err
	}
	if z, err = readObject[*zset.Set](c, args[0]); z == nil {
		return nil, span, err
	}
	if span = r.in(z, q.order); q.by == zsetByRank {
		return z, span, nil
	}
	count := int64(span.Len()) - q.offset
	if q.offset < 0 || count <= 0 {
		return z, zset.Span{}, nil
	}
	if q.limit >= 0 {
		count = min(count, q.limit)
	}
	return z, q.order.narrow(span, int(q.offset), int(q.offset+count)), nil
}

func (q zsetQuery) read(c *Call) error {
	z, span, err := q.find(c, c.Args[1:])
	if z == nil {
		c.Reply.Array(0)
		return err
	}
	layout := zsetLayoutFor(c, q.withScores)
	layout.begin(c, span.Len())
	layout.writeSpan(c, z, span, q.order)
	return nil
}

func (q zsetQuery) store(c *Call) error {
	z, span, err := q.find(c, c.Args[2:])
	if err != nil {
		return err
	}
	result := zset.New()
	if z != nil {
		if q.by == zsetByRank {
			result.Expect(span.Len())
		}
		for member, score := range z.Walk(span, bool(q.order)) {
			zsetPut(result, member, score)
		}
	}
	zsetStore(c, c.Args[1], result, "zrangestore")
	return nil
}
