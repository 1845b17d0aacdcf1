package rdb

import "math"

// Kind is a type of value, whatever its encoding.
type Kind uint8

// The kinds.
const (
	String Kind = iota
	List
	Set
	SortedSet
	Hash
	Stream
)

// TimedHash is how a hash with expiring fields is written. It is read as a Hash.
const TimedHash Kind = math.MaxUint8

// Version is a version of the format that can be written.
type Version uint16

// The versions.
const (
	// PlainVersion is loaded by Redis 7 and later, and by every Valkey.
	PlainVersion Version = 10
	// TimedVersion is needed for a TimedHash. Only Redis 7.4 and later load it.
	TimedVersion Version = 12
)

// Element is one part of a collection.
type Element struct {
	// Member is an item of a list, a member of a set or sorted set, or a field of a hash.
	Member []byte
	// Value is set in a hash.
	Value []byte
	// ExpiresAt is when a hash's field expires, in Unix milliseconds, or 0 for never.
	ExpiresAt int64
	// Score is set in a sorted set.
	Score float64
}

const (
	newestRedisVersion   = 14
	valkeyVersion        = 80
	firstChecksumVersion = 5

	magicSize    = 9
	checksumSize = 8
	maxString    = math.MaxInt32
)

const (
	opKeyMetadata  = 0xF3 // Valkey uses it for a slot import.
	opSlotInfo     = 0xF4
	opFunction     = 0xF5
	opOldFunction  = 0xF6
	opModuleAux    = 0xF7
	opIdle         = 0xF8
	opFrequency    = 0xF9
	opAux          = 0xFA
	opSizeHint     = 0xFB
	opExpiryMillis = 0xFC
	opExpiry       = 0xFD
	opSelect       = 0xFE
	opEnd          = 0xFF
)

const (
	typeString                 = 0
	typeList                   = 1
	typeSet                    = 2
	typeSortedSetText          = 3
	typeHash                   = 4
	typeSortedSet              = 5
	typeOldModule              = 6
	typeModule                 = 7
	typeHashZipmap             = 9
	typeListZiplist            = 10
	typeSetIntset              = 11
	typeSortedSetZiplist       = 12
	typeHashZiplist            = 13
	typeListZiplists           = 14
	typeStream1                = 15
	typeHashListpack           = 16
	typeSortedSetListpack      = 17
	typeListQuicklist          = 18
	typeStream2                = 19
	typeSetListpack            = 20
	typeStream3                = 21
	typeOldTimedHash           = 22 // Valkey uses it for its own hash with expiries.
	typeOldTimedHashInListpack = 23
	typeTimedHash              = 24
	typeTimedHashInListpack    = 25
	typeStream4                = 26
	typeStream5                = 27
	typeArray                  = 28
)

// The first bytes of lengths past 14 bits, and of strings that are not stored as they are.
const (
	length32    = 0x80
	length64    = 0x81
	stringInt8  = 0xC0
	stringInt16 = 0xC1
	stringInt32 = 0xC2
	stringLZF   = 0xC3
)
