// Package slot maps keys to Redis Cluster's hash slots, and holds sets of slots.
package slot

import (
	"bytes"
	"fmt"
	"strconv"
)

// Count is the number of slots.
const Count = 16384

// Slot is a number below Count.
type Slot uint16

// Parse reads a slot in decimal.
func Parse(text string) (Slot, error) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || n >= Count {
		return 0, fmt.Errorf("slot %.32q is not a number from 0 to %d", text, Count-1)
	}
	return Slot(n), nil
}

func (s Slot) String() string { return strconv.Itoa(int(s)) }

// Of returns a key's slot. Only the text between the first { and the next } counts, if there is any.
func Of(key []byte) Slot {
	if open := bytes.IndexByte(key, '{'); open >= 0 {
		if length := bytes.IndexByte(key[open+1:], '}'); length > 0 {
			key = key[open+1 : open+1+length]
		}
	}
	var crc uint16
	for _, b := range key {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^b]
	}
	return Slot(crc % Count)
}

// crcTable is for CRC-16/XMODEM.
var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
		table[i] = crc
	}
	return table
}()
