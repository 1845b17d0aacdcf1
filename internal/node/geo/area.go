package geo

import (
	"iter"
	"math"
	"slices"
)

// Shape is a circle or a box, not yet at any place.
type Shape struct {
	isBox bool
	// Both are the radius of a circle.
	halfWidth, halfHeight float64
}

// Circle returns the shape of all that is within a distance.
func Circle(radius float64) Shape { return Shape{false, radius, radius} }

// Box returns a shape whose width is measured at each point's own latitude.
func Box(width, height float64) Shape { return Shape{true, width / 2, height / 2} }

// Area is a shape around a point.
type Area struct {
	Shape
	Center Point
}

// Locate returns a point's distance from the center, if the area contains it.
func (a Area) Locate(p Point) (distance float64, inside bool) {
	if a.isBox && (a.Center.meridianDistance(p) > a.halfHeight || p.Distance(Point{a.Center.Longitude, p.Latitude}) > a.halfWidth) {
		return 0, false
	}
	distance = a.Center.Distance(p)
	return distance, a.isBox || distance <= a.halfWidth
}

// Ranges yields the scores in which the area's points may lie. isCrowded says
// whether a range holds enough points to be worth narrowing down.
//
// The order is that of Redis's search: the center's cell, then its neighbours.
// It decides which points a search for any few finds, and a replica must find
// the same ones as its primary.
func (a Area) Ranges(isCrowded func(Scores) bool) iter.Seq[Scores] {
	return func(yield func(Scores) bool) {
		s := search{a.bounds(), isCrowded, yield}
		for _, c := range s.cells(a.depth()) {
			if !s.visit(c) {
				return
			}
		}
	}
}

// depth guesses at a grid whose cells are about as large as the area.
func (a Area) depth() int {
	const halfEquator = 20037726.37
	reach, depth := a.halfWidth, -1
	if a.isBox {
		reach = math.Hypot(a.halfWidth, a.halfHeight)
	}
	for ; reach < halfEquator && depth < maxDepth+2; reach *= 2 {
		depth++
	}
	for _, narrowsAt := range [...]float64{66, 80} {
		if math.Abs(a.Center.Latitude) > narrowsAt {
			depth--
		}
	}
	return min(max(depth, 1), maxDepth)
}

// bounds has every point of an area within some degrees of its center.
type bounds struct {
	center        Point
	across, along float64
}

func (a Area) bounds() bounds {
	const margin = 1e-9 // It outweighs any rounding in Locate.
	b := bounds{a.Center, maxLongitude, degrees(a.halfHeight/earthRadius) + margin}
	angle, latitude, parts := a.halfWidth/earthRadius, math.Abs(a.Center.Latitude), 1.0
	if a.isBox {
		// A box spans the most degrees along its edge nearest to a pole.
		angle, latitude, parts = angle/2, min(latitude+b.along, maxLatitude), 2
	}
	if sine := math.Sin(min(angle, math.Pi/2))/math.Cos(radians(latitude)) + margin; sine < 1 {
		b.across = parts * degrees(math.Asin(sine))
	}
	return b
}

// cells returns cells of at most the given depth that cover the bounds.
func (b bounds) cells(depth int) []cell {
	finest := b.center.cell(maxLatitude)
	var middle cell
	for ; ; depth-- {
		last := uint32(1)<<depth - 1
		middle = cell{min(finest.x>>(maxDepth-depth), last), min(finest.y>>(maxDepth-depth), last), depth}
		if depth == 1 || b.fitAround(middle) {
			break
		}
	}
	cells, side := make([]cell, 0, 12), 1<<depth
	for _, step := range [...][2]int{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}} {
		x, y := (int(middle.x)+step[0]+side)%side, int(middle.y)+step[1]
		if next := (cell{uint32(x), uint32(y), depth}); 0 <= y && y < side && !slices.Contains(cells, next) {
			cells = append(cells, next)
		}
	}
	return append(cells, cell{0, 1, 0}, cell{1, 0, 0}, cell{1, 1, 0}) // These hold the map's very edges.
}

// fitAround reports whether the bounds end within a cell's neighbours.
func (b bounds) fitAround(c cell) bool {
	low, high := c.corners()
	return b.across <= high.Longitude-low.Longitude+min(b.center.Longitude-low.Longitude, high.Longitude-b.center.Longitude) &&
		b.along <= high.Latitude-low.Latitude+min(b.center.Latitude-low.Latitude, high.Latitude-b.center.Latitude)
}

// relate says whether any of a cell, and whether all of it, lies within the bounds.
func (b bounds) relate(c cell) (some, all bool) {
	low, high := c.corners()
	low, high = low.clamped(), high.clamped()
	halfWidth, halfHeight := (high.Longitude-low.Longitude)/2, (high.Latitude-low.Latitude)/2
	across, along := math.Abs(low.Longitude+halfWidth-b.center.Longitude), math.Abs(low.Latitude+halfHeight-b.center.Latitude)
	across = min(across, 2*maxLongitude-across)
	return across-halfWidth <= b.across && along-halfHeight <= b.along,
		min(across+halfWidth, maxLongitude) <= b.across && along+halfHeight <= b.along
}

type search struct {
	bounds
	isCrowded, yield func(Scores) bool
}

// visit splits a crowded cell on the edge of the bounds, so that a crowd nearby is not read.
func (s *search) visit(c cell) (more bool) {
	some, all := s.relate(c)
	if !some {
		return true
	}
	if all || c.depth == maxDepth || !s.isCrowded(c.scores()) {
		return s.yield(c.scores())
	}
	return s.visit(c.quarter(0)) && s.visit(c.quarter(1)) && s.visit(c.quarter(2)) && s.visit(c.quarter(3))
}
