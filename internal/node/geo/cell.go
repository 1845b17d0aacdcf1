package geo

// cell is one of a grid of 2^depth by 2^depth, counted from the south-west. A
// point on the map's very eastern or northern edge lies in a cell beyond the grid.
type cell struct {
	x, y  uint32
	depth int
}

// Scores is the scores from From up to, but without, To.
type Scores struct{ From, To float64 }

func (c cell) number() uint64 { return spread(c.x)<<1 | spread(c.y) }

func (c cell) scores() Scores {
	shift := 2 * (maxDepth - c.depth)
	return Scores{float64(c.number() << shift), float64((c.number() + 1) << shift)}
}

// quarter returns one of the cell's four parts, which are numbered in the order of their scores.
func (c cell) quarter(n uint32) cell { return cell{2*c.x + n/2, 2*c.y + n%2, c.depth + 1} }

func (c cell) corners() (southWest, northEast Point) {
	edge := func(place uint32, limit float64) float64 {
		return float64(float64(place)/float64(int64(1)<<c.depth)*(2*limit)) - limit
	}
	return Point{edge(c.x, maxLongitude), edge(c.y, maxLatitude)}, Point{edge(c.x+1, maxLongitude), edge(c.y+1, maxLatitude)}
}

// spread moves bit i to bit 2i.
func spread(half uint32) uint64 {
	n := uint64(half)
	n = (n | n<<16) & 0x0000ffff0000ffff
	n = (n | n<<8) & 0x00ff00ff00ff00ff
	n = (n | n<<4) & 0x0f0f0f0f0f0f0f0f
	n = (n | n<<2) & 0x3333333333333333
	return (n | n<<1) & 0x5555555555555555
}

// gather undoes spread, and drops the odd bits.
func gather(n uint64) uint32 {
	n &= 0x5555555555555555
	n = (n | n>>1) & 0x3333333333333333
	n = (n | n>>2) & 0x0f0f0f0f0f0f0f0f
	n = (n | n>>4) & 0x00ff00ff00ff00ff
	n = (n | n>>8) & 0x0000ffff0000ffff
	return uint32(n | n>>16)
}
