package command

import (
	"github.com/picket-ha/picket/internal/node/geo"
	"github.com/picket-ha/picket/internal/node/zset"
)

// geoSyntax is where a search command states its area.
type geoSyntax uint8

const (
	geoAroundPoint geoSyntax = iota
	geoAroundMember
	geoByOptions
)

// geoForm is one of the search commands.
type geoForm struct {
	syntax   geoSyntax
	mayStore bool
}

type geoOrder int8

// A sorted order is the sign that it gives to a comparison of distances.
const (
	geoFarthestFirst geoOrder = iota - 1
	geoUnsorted
	geoNearestFirst
)

// geoQuery is a search's arguments.
type geoQuery struct {
	geoForm
	// source is nil if the key is missing.
	source *zset.Set
	area   geo.Area
	// unit is that of the area's size, in meters. Distances are given in it.
	unit  float64
	order geoOrder
	// count is 0 for no limit.
	count  int64
	target []byte

	fromMember, fromPoint, byRadius, byBox bool
	withDistance, withScore, withPoint     bool
	takesAny, stores, storesDistance       bool
}

func (form geoForm) parse(c *Call) (q geoQuery, err error) {
	args := c.Args[1:]
	if q.geoForm = form; form.syntax == geoByOptions && form.mayStore {
		q.stores, q.target, args = true, args[0], args[1:]
	}
	if q.source, err = readObject[*zset.Set](c, args[0]); err != nil {
		return q, err
	}
	switch args = args[1:]; form.syntax {
	case geoAroundPoint:
		if q.area.Center, err = parsePoint(args[0], args[1]); err == nil {
			err = q.setCircle(args[2], args[3])
		}
		args = args[4:]
	case geoAroundMember:
		if err = q.centerOn(args[0]); err == nil && q.source != nil {
			err = q.setCircle(args[1], args[2])
		}
		args = args[3:]
	case geoByOptions:
	}
	for words := 0; err == nil && len(args) > 0; args = args[words:] {
		words, err = q.setOption(args)
	}
	if err != nil {
		return q, err
	}
	if q.count > 0 && q.order == geoUnsorted && !q.takesAny {
		q.order = geoNearestFirst
	}
	return q, q.check(c.Args[0])
}

// setOption reads the first option, and returns the number of its words.
func (q *geoQuery) setOption(args [][]byte) (words int, err error) {
	switch word := args[0]; {
	case Is(word, "withdist"):
		q.withDistance = true
	case Is(word, "withhash"):
		q.withScore = true
	case Is(word, "withcoord"):
		q.withPoint = true
	case Is(word, "any"):
		q.takesAny = true
	case Is(word, "asc"):
		q.order = geoNearestFirst
	case Is(word, "desc"):
		q.order = geoFarthestFirst
	case Is(word, "count") && len(args) > 1:
		if q.count, err = Int(args[1]); err == nil && q.count <= 0 {
			err = Error("ERR COUNT must be > 0")
		}
		return 2, err
	case q.syntax == geoByOptions:
		return q.setSearchOption(args)
	case (Is(word, "store") || Is(word, "storedist")) && len(args) > 1 && q.mayStore:
		q.stores, q.storesDistance, q.target = true, Is(word, "storedist"), args[1]
		return 2, nil
	default:
		return 0, ErrSyntax
	}
	return 1, nil
}

func (q *geoQuery) setSearchOption(args [][]byte) (words int, err error) {
	switch word := args[0]; {
	case Is(word, "storedist") && q.stores:
		q.storesDistance = true
		return 1, nil
	case Is(word, "frommember") && len(args) > 1 && !q.fromPoint:
		q.fromMember = true
		return 2, q.centerOn(args[1])
	case Is(word, "fromlonlat") && len(args) > 2 && !q.fromMember:
		q.fromPoint = true
		q.area.Center, err = parsePoint(args[1], args[2])
		return 3, err
	case Is(word, "byradius") && len(args) > 2 && !q.byBox:
		q.byRadius = true
		return 3, q.setCircle(args[1], args[2])
	case Is(word, "bybox") && len(args) > 3 && !q.byRadius:
		q.byBox = true
		return 4, q.setBox(args[1], args[2], args[3])
	default:
		return 0, ErrSyntax
	}
}

func (q *geoQuery) centerOn(member []byte) error {
	var found bool
	if q.area.Center, found = pointOf(q.source, member); !found && q.source != nil {
		return Error("ERR could not decode requested zset member")
	}
	return nil
}

func (q *geoQuery) setCircle(radiusArg, unit []byte) error {
	radius, err := Float(radiusArg)
	switch {
	case err != nil:
		return Error("ERR need numeric radius")
	case radius < 0:
		return Error("ERR radius cannot be negative")
	}
	q.unit, err = parseLengthUnit(unit)
	q.area.Shape = geo.Circle(radius * q.unit)
	return err
}

func (q *geoQuery) setBox(widthArg, heightArg, unit []byte) error {
	width, err := Float(widthArg)
	if err != nil {
		return Error("ERR need numeric width")
	}
	height, err := Float(heightArg)
	switch {
	case err != nil:
		return Error("ERR need numeric height")
	case width < 0 || height < 0:
		return Error("ERR height or width cannot be negative")
	}
	q.unit, err = parseLengthUnit(unit)
	q.area.Shape = geo.Box(width*q.unit, height*q.unit)
	return err
}

func (q *geoQuery) details() int {
	return int(oneIf(q.withDistance) + oneIf(q.withScore) + oneIf(q.withPoint))
}

func (q *geoQuery) check(name []byte) error {
	const noDetails = " is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
	switch byOptions := q.syntax == geoByOptions; {
	case q.stores && q.details() > 0 && byOptions:
		return Error("ERR GEOSEARCHSTORE" + noDetails)
	case q.stores && q.details() > 0:
		return Error("ERR STORE option in GEORADIUS" + noDetails)
	case byOptions && !q.fromMember && !q.fromPoint:
		return Error("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for " + string(name))
	case byOptions && !q.byRadius && !q.byBox:
		return Error("ERR exactly one of BYRADIUS and BYBOX can be specified for " + string(name))
	case q.takesAny && q.count == 0:
		return Error("ERR the ANY argument requires COUNT argument")
	default:
		return nil
	}
}
