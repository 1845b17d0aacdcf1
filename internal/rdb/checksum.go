package rdb

import (
	"encoding/binary"
	"hash/crc64"
	"sync"
)

const jonesPolynomial = 0x95AC9329AC4BC9B5

// checksumTables returns, at [n][b], the checksum of byte b and n zeros after it.
// hash/crc64 would build these anew on every call, as the polynomial is not one of its own.
var checksumTables = sync.OnceValue(func() *[16]crc64.Table {
	tables := &[16]crc64.Table{*crc64.MakeTable(jonesPolynomial)}
	for n := 1; n < len(tables); n++ {
		for b, sum := range &tables[n-1] {
			tables[n][b] = tables[0][byte(sum)] ^ sum>>8
		}
	}
	return tables
})

// checksum extends a CRC-64, which starts at 0, over more data.
func checksum(sum uint64, data []byte) uint64 {
	t := checksumTables()
	for ; len(data) >= 16; data = data[16:] {
		a, b := sum^binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])
		sum = t[7][byte(b)] ^ t[6][byte(b>>8)] ^ t[5][byte(b>>16)] ^ t[4][byte(b>>24)] ^
			t[3][byte(b>>32)] ^ t[2][byte(b>>40)] ^ t[1][byte(b>>48)] ^ t[0][b>>56] ^
			t[15][byte(a)] ^ t[14][byte(a>>8)] ^ t[13][byte(a>>16)] ^ t[12][byte(a>>24)] ^
			(t[11][byte(a>>32)] ^ t[10][byte(a>>40)] ^ t[9][byte(a>>48)] ^ t[8][a>>56])
	}
	for _, b := range data {
		sum = t[0][byte(sum)^b] ^ sum>>8
	}
	return sum
}
