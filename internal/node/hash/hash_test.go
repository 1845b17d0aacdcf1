package hash

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type model struct {
	order  []string
	values map[string]string
}

func (m model) check(t *testing.T, h *Hash) {
	t.Helper()
	var order []string
	listed, scanned, at := map[string]string{}, map[string]string{}, h.Index()
	for field, value := range h.All() {
		if f, v := at(len(order)); string(f) != string(field) || string(v) != string(value) {
			t.Fatalf("place %d holds %q, but All gives %q", len(order), f, field)
		}
		order, listed[string(field)] = append(order, string(field)), string(value)
	}
	for cursor := uint64(0); ; {
		if cursor = h.Scan(cursor, 7, func(f, v []byte) { scanned[string(f)] = string(v) }); cursor == 0 {
			break
		}
	}
	if h.Len() != len(m.values) || !maps.Equal(listed, m.values) || !maps.Equal(scanned, m.values) {
		t.Fatalf("Len is %d, All gives %v and Scan %v; want %v", h.Len(), listed, scanned, m.values)
	}
	if h.Encoding() == "listpack" && !slices.Equal(order, m.order) {
		t.Fatalf("the order is %q, want %q", order, m.order)
	}
}

func TestHashMatchesModel(t *testing.T) {
	for seed := range uint64(18) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			fields, longest := []int{4, 100, 900}[seed%3], []int{64, 65}[seed%2]
			h, m := New(), model{values: map[string]string{}}
			for _, setPercent := range []int{90, 5, 50} {
				clone, cloned := h.Clone().(*Hash), model{slices.Clone(m.order), maps.Clone(m.values)}
				for range 3*fields + 50 {
					field := strings.TrimPrefix(strconv.Itoa(random.IntN(fields)), "0")
					want, had := m.values[field]
					if got, found := h.Get([]byte(field)); string(got) != want || found != had {
						t.Fatalf("Get(%q) = %q, %t; want %q, %t", field, got, found, want, had)
					}
					if random.IntN(100) >= setPercent {
						delete(m.values, field)
						m.order = slices.DeleteFunc(m.order, func(f string) bool { return f == field })
						if h.Delete([]byte(field)) != had {
							t.Fatalf("Delete(%q) = %t", field, !had)
						}
						continue
					}
					// Values look like fields, which a search must not take them for.
					m.values[field] = strings.Repeat(strconv.Itoa(random.IntN(10)), random.IntN(longest+1))
					if !had {
						m.order = append(m.order, field)
					}
					value := []byte(m.values[field])
					if h.Set([]byte(field), value) == had {
						t.Fatalf("Set(%q) = %t", field, had)
					}
					clear(value)
				}
				h = h.Relocated().(*Hash)
				m.check(t, h)
				cloned.check(t, clone)
			}
		})
	}
}

func TestThresholds(t *testing.T) {
	for _, test := range []struct {
		fields, fieldSize, valueSize int
		want                         string
	}{
		{512, 64, 64, "listpack"}, {513, 1, 1, "hashtable"}, {1, 65, 1, "hashtable"}, {1, 1, 65, "hashtable"},
	} {
		h := New()
		for n := range test.fields - 1 {
			h.Set([]byte(strconv.Itoa(n)), nil)
		}
		for range 2 {
			h.Set(make([]byte, test.fieldSize), make([]byte, test.valueSize))
		}
		if h.Encoding() != test.want || h.Len() != test.fields {
			t.Errorf("%+v: got a %s of %d", test, h.Encoding(), h.Len())
		}
	}
}

func BenchmarkSet(b *testing.B) {
	for _, size := range []int{10, 500, 100_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			h, field := New(), []byte("field:")
			for n := 0; b.Loop(); n++ {
				field = strconv.AppendInt(field[:6], int64(n%size), 10)
				h.Set(field, field)
			}
		})
	}
}
