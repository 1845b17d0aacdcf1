package model

import (
	"fmt"
	"slices"
)

// MaxForgotten bounds a Roll. Past it, the oldest ID could become a voter again.
const MaxForgotten = 256

// Roll lists supervisors, oldest first, as their IDs run together. Unlike a slice, it can be compared and shared.
type Roll string

// ParseRoll checks each ID.
func ParseRoll(text string) (Roll, error) {
	if len(text)%IDLength != 0 || len(text) > MaxForgotten*IDLength {
		return "", fmt.Errorf("a list of %d digits is not up to %d IDs", len(text), MaxForgotten)
	}
	for _, id := range Roll(text).IDs() {
		if _, err := ParseSupervisorID(string(id)); err != nil {
			return "", err
		}
	}
	return Roll(text), nil
}

// IDs returns the members.
func (r Roll) IDs() (ids []SupervisorID) {
	for ; r != ""; r = r[IDLength:] {
		ids = append(ids, SupervisorID(r[:IDLength]))
	}
	return ids
}

// Has reports whether the ID is listed.
func (r Roll) Has(id SupervisorID) bool { return slices.Contains(r.IDs(), id) }

// Covers reports whether every ID of the other is listed.
func (r Roll) Covers(other Roll) bool {
	return r == other || !slices.ContainsFunc(other.IDs(), func(id SupervisorID) bool { return !r.Has(id) })
}

// With returns the roll with one more ID.
func (r Roll) With(id SupervisorID) Roll {
	r += Roll(id)
	return r[max(0, len(r)-MaxForgotten*IDLength):]
}
