package command

import (
	"errors"
	"strings"
	"testing"
)

func TestAddLongDouble(t *testing.T) {
	for _, test := range []struct {
		current, increment, sum string
		err                     error
	}{
		{"0.1", "0.2", "0.3", nil},
		{"10.5", "0.1", "10.6", nil},
		{"18446744073709551614", "1", "18446744073709551615", nil},
		{"18446744073709551616", "1", "18446744073709551616", nil},
		{"0", "-1e-18", "0", nil},
		{"0x10", "1E2", "116", nil},
		{"1.1e4932", "1.1e4932", "", errNotFinite},
		{"inf", "-inf", "", errNotFinite},
		{"0", "1e4933", "", ErrNotFloat},
		{"0", "1e-999999999999999999999", "", ErrNotFloat},
		{"nan", "1", "", ErrNotFloat},
		{"0", strings.Repeat("0", longDoubleMaxText+1), "", ErrNotFloat},
	} {
		sum, err := addLongDouble([]byte(test.current), []byte(test.increment))
		if string(sum) != test.sum || !errors.Is(err, test.err) {
			t.Errorf("%.30s + %.30s gave %q, %v; want %q, %v", test.current, test.increment, sum, err, test.sum, test.err)
		}
	}
}

// A stored sum must be fit for the next increment.
func FuzzAddLongDouble(f *testing.F) {
	for _, seed := range []string{"1.5", "-1e4932", "0x1.8p-16446", "+.e1", "infinity"} {
		f.Add(seed, "0.1")
	}
	f.Fuzz(func(t *testing.T, current, increment string) {
		sum, err := addLongDouble([]byte(current), []byte(increment))
		if err != nil {
			return
		}
		if _, err := parseLongDouble(sum); err != nil || strings.Trim(string(sum), "-.0123456789") != "" {
			t.Fatalf("%q + %q gave %q, which reads back with %v", current, increment, sum, err)
		}
	})
}
