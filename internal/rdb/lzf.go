package rdb

import "slices"

const (
	// At best, three bytes stand for 264.
	maxLZFRatio = 88
	// Room past this is only taken as the data really expands.
	maxLZFReserve = 1 << 20

	errLZFSize      constantError = "compressed data does not have its stated size"
	errLZFCut       constantError = "compressed data ends inside an instruction"
	errLZFReference constantError = "compressed data refers to bytes before its start"
)

// expandLZF expands data, which must come to exactly size bytes, over the contents of buffer.
func expandLZF(buffer, data []byte, size int) ([]byte, error) {
	if size/maxLZFRatio > len(data) {
		return nil, errLZFSize
	}
	out := slices.Grow(buffer[:0], min(size, maxLZFReserve))
	for len(data) > 0 && len(out) <= size {
		control := int(data[0])
		if control < 32 {
			end := control + 2
			if end > len(data) {
				return nil, errLZFCut
			}
			out, data = append(out, data[1:end]...), data[end:]
			continue
		}
		count, width := control>>5+2, 2
		if control>>5 == 7 {
			width = 3
		}
		if width > len(data) {
			return nil, errLZFCut
		}
		if width == 3 {
			count += int(data[1])
		}
		from := len(out) - (control&31<<8 + int(data[width-1]) + 1)
		if from < 0 {
			return nil, errLZFReference
		}
		for count > 0 { // A copy that overlaps its own output repeats it.
			step := min(count, len(out)-from)
			out, count = append(out, out[from:from+step]...), count-step
		}
		data = data[width:]
	}
	if len(out) != size {
		return nil, errLZFSize
	}
	return out, nil
}
