package geo

import "math"

const (
	maxLongitude = 180
	// maxLatitude is where the Web Mercator map ends.
	maxLatitude = 85.05112878
	// earthRadius is in meters, as all lengths are.
	earthRadius = 6372797.560856
	maxDepth    = 26
)

// Point is a place, in degrees.
type Point struct{ Longitude, Latitude float64 }

// IsValid reports whether the point has a score.
func (p Point) IsValid() bool {
	return math.Abs(p.Longitude) <= maxLongitude && math.Abs(p.Latitude) <= maxLatitude
}

// Score returns the point's score, which is an integer.
func (p Point) Score() float64 { return float64(p.cell(maxLatitude).number()) }

func (p Point) cell(latitudeLimit float64) cell {
	place := func(degrees, limit float64) uint32 { return uint32((degrees + limit) / (2 * limit) * (1 << maxDepth)) }
	return cell{place(p.Longitude, maxLongitude), place(p.Latitude, latitudeLimit), maxDepth}
}

// PointOf returns the middle of the cell that a score names. Any score gives a valid point.
func PointOf(score float64) Point {
	var number uint64
	switch {
	case score < 0:
		number = uint64(int64(max(score, math.MinInt64)))
	case score < 1<<64:
		number = uint64(score)
	}
	southWest, northEast := cell{gather(number >> 1), gather(number), maxDepth}.corners()
	return Point{(southWest.Longitude + northEast.Longitude) / 2, (southWest.Latitude + northEast.Latitude) / 2}.clamped()
}

func (p Point) clamped() Point {
	return Point{min(max(p.Longitude, -maxLongitude), maxLongitude), min(max(p.Latitude, -maxLatitude), maxLatitude)}
}

// Geohash returns the point in the public format. A score has too few bits for the last letter, which is always 0.
func (p Point) Geohash() string {
	const alphabet, letterBits = "0123456789bcdefghjkmnpqrstuvwxyz", 5
	number, text := p.cell(90).number(), []byte("00000000000")
	for i := range len(text) - 1 {
		text[i] = alphabet[number>>(2*maxDepth-(i+1)*letterBits)%uint64(len(alphabet))]
	}
	return string(text)
}

// Distance returns the length of the shortest way over a sphere.
func (p Point) Distance(to Point) float64 {
	across := math.Sin((radians(to.Longitude) - radians(p.Longitude)) / 2)
	if across == 0 {
		return p.meridianDistance(to)
	}
	from, until := radians(p.Latitude), radians(to.Latitude)
	along := math.Sin((until - from) / 2)
	haversine := float64(along*along) + float64(math.Cos(from)*math.Cos(until)*across*across)
	return 2 * earthRadius * math.Asin(math.Sqrt(min(haversine, 1)))
}

func (p Point) meridianDistance(to Point) float64 {
	return earthRadius * math.Abs(radians(to.Latitude)-radians(p.Latitude))
}

// radians converts its result so that no processor fuses the product into a later sum.
func radians(degrees float64) float64 { return float64(degrees * (math.Pi / 180)) }

func degrees(radians float64) float64 { return radians * (180 / math.Pi) }
