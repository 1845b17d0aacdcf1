package hll

import "math"

const (
	indexBits     = 14
	rankBits      = 64 - indexBits
	registerCount = 1 << indexBits
	registerBits  = 6
	registerMask  = 1<<registerBits - 1
)

// Registers is the union of any number of sketches. The zero value is empty.
type Registers [registerCount]uint8

// Include adds a sketch to the union.
func (r *Registers) Include(s Sketch) error {
	if s.IsDense() {
		// Three bytes hold four registers.
		for i, body := 0, s[headerSize:]; len(body) >= 3; i, body = i+4, body[3:] {
			word, four := uint32(body[0])|uint32(body[1])<<8|uint32(body[2])<<16, r[i:i+4]
			for j := range four {
				four[j] = max(four[j], uint8(word>>(j*registerBits))&registerMask)
			}
		}
		return nil
	}
	first := 0
	for offset := headerSize; offset < len(s); {
		run, size := s.runAt(offset)
		if size == 0 || first+run.length > registerCount {
			return errCorrupt
		}
		for i := first; run.value > 0 && i < first+run.length; i++ {
			r[i] = max(r[i], run.value)
		}
		first, offset = first+run.length, offset+size
	}
	if first != registerCount {
		return errCorrupt
	}
	return nil
}

// Estimate returns the number of distinct elements, by Ertl's improved estimator.
// Products are converted before they are added to, or some processors would fuse
// the two and round otherwise.
func (r *Registers) Estimate() int64 {
	const m, alpha = float64(registerCount), float64(0.5 / math.Ln2)
	var histogram [registerMask + 1]int
	for _, value := range r {
		histogram[value&registerMask]++
	}
	z := float64(m * tau(1-float64(histogram[rankBits+1])/m))
	for value := rankBits; value > 0; value-- {
		z = (z + float64(histogram[value])) / 2
	}
	z += float64(m * sigma(float64(histogram[0])/m))
	if estimate := math.Round(alpha * m * m / z); estimate < math.MaxInt64 {
		return int64(estimate)
	}
	return math.MaxInt64 // Only forged registers are that high.
}

// sigma corrects for the share x of registers that are empty: x + Σ x^(2^k) 2^(k-1).
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x *= x
		next := sum + float64(x*weight)
		if next == sum {
			return sum
		}
		sum = next
	}
}

// tau corrects for the share 1-x of registers that are full: (1 - x - Σ (1 - x^(2^-k))² 2^-k) / 3.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - float64((1-x)*(1-x)*weight)
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}
