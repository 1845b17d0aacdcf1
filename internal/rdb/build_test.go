package rdb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

const testDatabases = 16

func little(n, size int) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(n))[:size])
}

func str(text string) string {
	var w Writer
	w.String([]byte(text))
	return string(w.buffer)
}

func sealed(data string) string { return data + little(int(checksum(0, []byte(data))), 8) }

func fileOf(magic, records string) string { return sealed(magic + records + "\xff") }

func payloadOf(value string, version int) []byte { return []byte(sealed(value + little(version, 2))) }

// ziplistOf takes entries that have their encoding, but not the size of the previous one.
func ziplistOf(entries ...string) string {
	var body, last string
	for _, entry := range entries {
		if len(last) < 254 {
			last = little(len(last), 1) + entry
		} else {
			last = "\xfe" + little(len(last), 4) + entry
		}
		body += last
	}
	return little(len(body)+11, 4) + little(10+len(body)-len(last), 4) + little(len(entries), 2) + body + "\xff"
}

// listpackOf takes entries that have their encoding and back-length.
func listpackOf(entries ...string) string {
	body := strings.Join(entries, "")
	return little(len(body)+7, 4) + little(len(entries), 2) + body + "\xff"
}

func patched(data string, at int, with string) string { return data[:at] + with + data[at+len(with):] }

func describeValue(kind Kind, data []byte, elements func(func(Element) bool) error) (string, error) {
	parts := []string{[]string{"string", "list", "set", "zset", "hash", "stream"}[kind]}
	if kind == String {
		parts = append(parts, string(data))
	}
	err := elements(func(e Element) bool {
		switch kind {
		case Hash:
			parts = append(parts, fmt.Sprintf("%s=%s", e.Member, e.Value))
			if e.ExpiresAt != 0 {
				parts = append(parts, fmt.Sprintf("@%d", e.ExpiresAt))
			}
		case SortedSet:
			parts = append(parts, fmt.Sprintf("%s=%v", e.Member, e.Score))
		default:
			parts = append(parts, string(e.Member))
		}
		return true
	})
	return strings.Join(parts, " "), err
}

func describePayload(data []byte) (string, error) {
	p, err := OpenPayload(data)
	if err != nil {
		return "", err
	}
	return describeValue(p.Kind, p.Bytes, p.Elements)
}

func describeFile(source io.Reader) (string, error) {
	var lines []string
	r, err := NewReader(bufio.NewReader(source), testDatabases)
	for err == nil {
		var record *Record
		if record, err = r.Next(); errors.Is(err, io.EOF) {
			return strings.Join(lines, "; "), nil
		} else if err == nil {
			var value string
			value, err = describeValue(record.Kind, record.Bytes, r.Elements)
			lines = append(lines, fmt.Sprintf("%d %s @%d ~%d %s", record.DB, record.Key, record.ExpiresAt, record.Idle, value))
		}
	}
	return "", err
}
