package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/node/geo"
	"github.com/picket-ha/picket/internal/node/zset"
)

func geoCommands() []Command {
	one, two := Keys{First: 1, Last: 1, Step: 1}, Keys{First: 1, Last: 2, Step: 1}
	oneAndStore := func(from int) Keys { return Keys{First: 1, Last: 1, Step: 1, StoreFrom: from} }
	const grows = Write | DenyOOM
	entry := func(name string, arity int, flags Flags, keys Keys, run func(*Call) error, summary string) Command {
		return Command{Name: name, Arity: arity, Flags: flags, Keys: keys, Group: "geo", Summary: summary, Run: run}
	}
	return []Command{
		entry("geoadd", -5, grows, one, geoAdd, "Adds places to a sorted set, or moves them."),
		entry("geopos", -2, ReadOnly, one, geoPositions, "Reads the longitude and latitude of members."),
		entry("geohash", -2, ReadOnly, one, geoHashes, "Reads the places of members as geohashes."),
		entry("geodist", -4, ReadOnly, one, geoDistance, "Measures the distance between two members."),
		entry("geosearch", -7, ReadOnly, one, geoForm{geoByOptions, false}.run, "Finds the members in a circle or a box."),
		entry("geosearchstore", -8, grows, two, geoForm{geoByOptions, true}.run, "Stores the result of GEOSEARCH."),
		entry("georadius", -6, grows, oneAndStore(6), geoForm{geoAroundPoint, true}.run, "Finds or stores the members near a point."),
		entry("georadius_ro", -6, ReadOnly, one, geoForm{geoAroundPoint, false}.run, "GEORADIUS that only reads."),
		entry("georadiusbymember", -5, grows, oneAndStore(5), geoForm{geoAroundMember, true}.run, "Finds or stores the members near a member."),
		entry("georadiusbymember_ro", -5, ReadOnly, one, geoForm{geoAroundMember, false}.run, "GEORADIUSBYMEMBER that only reads."),
	}
}

func parsePoint(longitude, latitude []byte) (p geo.Point, err error) {
	if p.Longitude, err = Float(longitude); err == nil {
		p.Latitude, err = Float(latitude)
	}
	if err == nil && !p.IsValid() {
		pair := strings.NewReplacer("+Inf", "inf", "Inf", "inf").Replace(fmt.Sprintf("%f,%f", p.Longitude, p.Latitude))
		err = Error("ERR invalid longitude,latitude pair " + pair)
	}
	return p, err
}

func parseLengthUnit(arg []byte) (meters float64, _ error) {
	switch {
	case Is(arg, "m"):
		return 1, nil
	case Is(arg, "km"):
		return 1000, nil
	case Is(arg, "ft"):
		return 0.3048, nil
	case Is(arg, "mi"):
		return 1609.34, nil
	default:
		return 0, Error("ERR unsupported unit provided. please use M, KM, FT, MI")
	}
}

// geoAdd runs, and is replicated, as a ZADD.
func geoAdd(c *Call) error {
	var options zsetAddOptions
	places := c.Args[2:]
	for len(places) > 0 && (Is(places[0], "nx") || Is(places[0], "xx") || Is(places[0], "ch")) {
		options.set(places[0])
		places = places[1:]
	}
	if len(places)%3 != 0 || options.onlyNew && options.onlyExisting {
		return ErrSyntax
	}
	given, zadd := c.Args, append([][]byte{[]byte("ZADD")}, c.Args[1:len(c.Args)-len(places)]...)
	for place := range slices.Chunk(places, 3) {
		p, err := parsePoint(place[0], place[1])
		if err != nil {
			return err
		}
		zadd = append(zadd, Digits(int64(p.Score())), place[2])
	}
	c.Args = zadd
	err := zsetAddOptions{}.run(c)
	if c.Args = given; c.changed {
		c.Replicate(zadd...)
	}
	return err
}

// pointOf finds a member of a set that may be missing.
func pointOf(z *zset.Set, member []byte) (_ geo.Point, found bool) {
	if z == nil {
		return geo.Point{}, false
	}
	score, found := z.Score(member)
	return geo.PointOf(score), found
}

func (c *Call) replyPoint(p geo.Point) {
	c.Reply.Array(2)
	c.Reply.Double(p.Longitude)
	c.Reply.Double(p.Latitude)
}

func (c *Call) replyDistance(distance float64) {
	c.Reply.Bulk(strconv.AppendFloat(c.scratch.text[:0], distance, 'f', 4, 64))
}

func geoPositions(c *Call) error { return replyEachPoint(c, c.replyPoint, c.Reply.NullArray) }

func geoHashes(c *Call) error {
	return replyEachPoint(c, func(p geo.Point) { c.Reply.BulkString(p.Geohash()) }, c.Reply.Null)
}

func replyEachPoint(c *Call, present func(geo.Point), missing func()) error {
	z, err := readObject[*zset.Set](c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		if p, found := pointOf(z, member); found {
			present(p)
		} else {
			missing()
		}
	}
	return nil
}

func geoDistance(c *Call) (err error) {
	unit := 1.0
	if len(c.Args) > 5 {
		return ErrSyntax
	}
	if len(c.Args) == 5 {
		if unit, err = parseLengthUnit(c.Args[4]); err != nil {
			return err
		}
	}
	z, err := readObject[*zset.Set](c, c.Args[1])
	from, hasFrom := pointOf(z, c.Args[2])
	to, hasTo := pointOf(z, c.Args[3])
	if hasFrom && hasTo {
		c.replyDistance(from.Distance(to) / unit)
	} else {
		c.Reply.Null()
	}
	return err
}
