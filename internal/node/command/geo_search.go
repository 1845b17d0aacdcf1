package command

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/picket-ha/picket/internal/node/geo"
	"github.com/picket-ha/picket/internal/node/zset"
)

// geoCrowd is about as many members as can be checked in the time that splitting their cell takes.
const geoCrowd = 32

type geoMatch struct {
	member []byte
	// distance is in meters.
	score, distance float64
	// turn counts the matches before it, and settles ties.
	turn int
}

func (form geoForm) run(c *Call) error {
	q, err := form.parse(c)
	if err != nil {
		return err
	}
	matches := q.search()
	if q.order != geoUnsorted {
		slices.SortFunc(matches, func(a, b geoMatch) int {
			return cmp.Or(int(q.order)*cmp.Compare(a.distance, b.distance), a.turn-b.turn)
		})
	}
	if q.count > 0 && q.count < int64(len(matches)) {
		matches = matches[:q.count]
	}
	if q.stores {
		q.store(c, matches)
	} else {
		q.reply(c, matches)
	}
	return nil
}

func (q *geoQuery) search() (matches []geoMatch) {
	if q.source == nil {
		return nil
	}
	spanOf := func(scores geo.Scores) zset.Span {
		return q.source.ByScore(zset.ScoreCut{Score: scores.From}, zset.ScoreCut{Score: scores.To})
	}
	for scores := range q.area.Ranges(func(scores geo.Scores) bool { return spanOf(scores).Len() > geoCrowd }) {
		for member, score := range q.source.Walk(spanOf(scores), false) {
			if distance, inside := q.area.Locate(geo.PointOf(score)); inside {
				matches = append(matches, geoMatch{member, score, distance, len(matches)})
			}
			if q.takesAny && int64(len(matches)) == q.count {
				return matches
			}
		}
	}
	return matches
}

func (q *geoQuery) reply(c *Call, matches []geoMatch) {
	c.Reply.Array(len(matches))
	for _, match := range matches {
		if q.details() > 0 {
			c.Reply.Array(1 + q.details())
		}
		c.Reply.Bulk(match.member)
		if q.withDistance {
			c.replyDistance(match.distance / q.unit)
		}
		if q.withScore {
			c.Reply.Int(int64(match.score))
		}
		if q.withPoint {
			c.replyPoint(geo.PointOf(match.score))
		}
	}
}

// store replicates its result, since a replica's distances might differ in their last bits.
func (q *geoQuery) store(c *Call, matches []geoMatch) {
	result, pairs, event := zset.New(), make([][]byte, 0, 2*len(matches)), "georadiusstore"
	result.Expect(len(matches))
	for _, match := range matches {
		if q.storesDistance {
			match.score = match.distance / q.unit
		}
		result.Set(match.member, match.score)
		pairs = append(pairs, strconv.AppendFloat(nil, match.score, 'g', 17, 64), match.member)
	}
	if q.syntax == geoByOptions {
		event = "geosearchstore"
	}
	if zsetStore(c, q.target, result, event); c.changed {
		c.replicateResult("ZADD", q.target, pairs)
	}
}
