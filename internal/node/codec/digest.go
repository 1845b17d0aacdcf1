package codec

import (
	"bytes"
	"crypto/sha1"
	"crypto/subtle"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/rdb"
	"github.com/picket-ha/picket/internal/resp"
)

// fingerprint accumulates data as DEBUG DIGEST defines it.
type fingerprint [sha1.Size]byte

// include adds data whose order does not matter.
func (f *fingerprint) include(data []byte) {
	sum := sha1.Sum(data)
	subtle.XORBytes(f[:], f[:], sum[:])
}

// chain adds data whose order matters.
func (f *fingerprint) chain(data []byte) {
	f.include(data)
	*f = sha1.Sum(f[:])
}

func (f *fingerprint) chainNumber(n int) { f.chain(binary.BigEndian.AppendUint32(nil, uint32(n))) }

func (f *fingerprint) includePair(first, second []byte, expires bool) {
	var pair fingerprint
	pair.chain(first)
	pair.chain(second)
	if expires {
		pair.include([]byte("!!hexpire!!"))
	}
	f.include(pair[:])
}

func (f *fingerprint) addEntry(entry store.Entry) {
	value := valueOf(entry)
	kind := kindOf(value.Object)
	f.chainNumber([...]int{rdb.String: 0, rdb.List: 1, rdb.Set: 2, rdb.SortedSet: 3, rdb.Hash: 4, rdb.Stream: 6}[kind])
	if kind == rdb.String {
		f.chain(value.Bytes)
	} else if s, isStream := value.Object.(*stream.Stream); isStream {
		f.addStream(s)
	} else {
		eachElement(value.Object, func(e rdb.Element) bool { f.addElement(kind, e); return true })
	}
	if entry.ExpiresAt() != store.NoExpiry {
		f.include([]byte("!!expire!!"))
	}
}

func (f *fingerprint) addElement(kind rdb.Kind, e rdb.Element) {
	switch kind {
	case rdb.List:
		f.chain(e.Member)
	case rdb.Set:
		f.include(e.Member)
	case rdb.SortedSet:
		f.includePair(e.Member, scoreText(e.Score), false)
	case rdb.Hash, rdb.TimedHash:
		f.includePair(e.Member, e.Value, e.ExpiresAt != store.NoExpiry)
	case rdb.String, rdb.Stream:
	}
}

// scoreText differs from a reply's text in that a whole number also gets its
// shortest digits, and an exponent if more than seven zeros would follow them.
func scoreText(score float64) []byte {
	if score != math.Trunc(score) || math.Abs(score) > 1<<62 {
		return resp.AppendDouble(nil, score)
	}
	if text := strconv.AppendFloat(nil, score, 'f', -1, 64); !bytes.HasSuffix(text, []byte("00000000")) {
		return text
	}
	return bytes.Replace(strconv.AppendFloat(nil, score, 'e', -1, 64), []byte("e+0"), []byte("e+"), 1)
}

// Digest returns what DEBUG DIGEST reports. It covers whether a key expires, but not when.
// It equals Redis's digest, unless Redis prints a score with other than its shortest, nearest digits.
func Digest(keyspace *store.Keyspace) [20]byte {
	const keysPerScan = 1024
	var all fingerprint
	visit := func(entry store.Entry) {
		var one fingerprint
		one.chain(entry.Key())
		one.addEntry(entry)
		all.include(one[:])
	}
	for index := range keyspace.Databases() {
		db := keyspace.DB(index)
		if db.Len() == 0 {
			continue
		}
		all.chainNumber(index)
		for cursor := db.Scan(0, keysPerScan, visit); cursor != 0; {
			cursor = db.Scan(cursor, keysPerScan, visit)
		}
	}
	return all
}

// DigestValue returns what DEBUG DIGEST-VALUE reports for a key.
func DigestValue(entry store.Entry) [20]byte {
	var f fingerprint
	f.addEntry(entry)
	return f
}
