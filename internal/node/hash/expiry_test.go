package hash

import (
	"strconv"
	"testing"
	"unsafe"
)

func TestTimesCostOnlyTheHashesThatHaveThem(t *testing.T) {
	if size := unsafe.Sizeof(Hash{}); size > 48 {
		t.Errorf("a Hash takes %d bytes", size)
	}
	for _, fields := range []int{3, 1000} {
		h := New()
		for i := range fields {
			h.Set([]byte(strconv.Itoa(i)), nil)
		}
		plain := h.Footprint()
		for i := range fields {
			h.SetExpiry([]byte(strconv.Itoa(i)), int64(fields-i))
		}
		expired := h.Expired(3, fields)
		if h.Footprint() <= plain || h.NextExpiry() != 1 || len(expired) != 2 || string(expired[0]) != strconv.Itoa(fields-1) {
			t.Errorf("with times: %d bytes, the first at %d, and %q expired", h.Footprint(), h.NextExpiry(), expired)
		}
		for i := range fields {
			h.Persist([]byte(strconv.Itoa(i)))
		}
		if h.IsTimed() || h.Footprint() != plain {
			t.Errorf("%d bytes after the last time has gone, want %d", h.Footprint(), plain)
		}
	}
}
