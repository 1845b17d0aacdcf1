package drill

import (
	"math/bits"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// record is what one writer was told.
type record struct {
	sent int
	// acknowledged has a bit for each write, in SETBIT's order.
	acknowledged []byte
	lastAt       time.Time
	lastBy       model.Addr
	longestGap   time.Duration
}

func (r *record) send() (number int) {
	if number = r.sent; number%8 == 0 {
		r.acknowledged = append(r.acknowledged, 0)
	}
	r.sent++
	return number
}

func (r *record) acknowledge(number int, by model.Addr, now time.Time) {
	r.acknowledged[number/8] |= 0x80 >> (number % 8)
	if !r.lastAt.IsZero() {
		r.longestGap = max(r.longestGap, now.Sub(r.lastAt))
	}
	r.lastAt, r.lastBy = now, by
}

// missingFrom counts the acknowledged writes that a value of the key lacks.
func (r *record) missingFrom(stored string) (count int) {
	for i, acknowledged := range r.acknowledged {
		if i < len(stored) {
			acknowledged &^= stored[i]
		}
		count += bits.OnesCount8(acknowledged)
	}
	return count
}

func (r *record) acknowledgedCount() int { return r.missingFrom("") }
