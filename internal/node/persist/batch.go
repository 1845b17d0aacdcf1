package persist

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// A batch with a note follows one line, which Redis skips as an annotation:
//
//	#PICKET:1 <CRC of the rest of the line> <length> <CRC of the batch> <note>\r\n
//
// The line has its own CRC so that a damaged length is not taken for a torn batch.
const (
	headerFamily = "#PICKET:"
	headerPrefix = headerFamily + "1 "
	// headerRoom is also the longest annotation that Redis reads as one line.
	headerRoom = 1024
	maxNote    = 900
	crcDigits  = 8
)

type header struct {
	length int64
	crc    uint32
	note   string
}

func validNote(note string) bool {
	return len(note) <= maxNote && !strings.ContainsFunc(note, func(r rune) bool { return r < ' ' || r > '~' })
}

// frame returns the bytes to write for a buffer that starts with headerRoom unused bytes.
func frame(buffer []byte, note string) []byte {
	body := buffer[headerRoom:]
	if note == "" {
		return body
	}
	// The line is built in the unused bytes, then moved up against the body.
	const fieldsAt = len(headerPrefix) + crcDigits + 1
	line := fmt.Appendf(buffer[:fieldsAt], "%d %08x %s", len(body), crc32.ChecksumIEEE(body), note)
	_ = fmt.Appendf(line[:0], "%s%08x ", headerPrefix, crc32.ChecksumIEEE(line[fieldsAt:]))
	line = append(line, "\r\n"...)
	start := headerRoom - len(line)
	copy(buffer[start:], line)
	return buffer[start:]
}

// parseHeader reads a line that starts with headerFamily.
func parseHeader(line []byte) (header, error) {
	rest, known := bytes.CutPrefix(bytes.TrimSuffix(line, []byte("\r\n")), []byte(headerPrefix))
	if !known {
		return header{}, errors.New("a batch annotation of an unknown version; run the release that wrote it")
	}
	damaged := errors.New("a damaged batch annotation")
	fields := strings.SplitN(string(rest), " ", 4)
	if len(fields) != 4 || fields[0] != fmt.Sprintf("%08x", crc32.ChecksumIEEE(rest[len(fields[0])+1:])) {
		return header{}, damaged
	}
	length, lengthErr := strconv.ParseUint(fields[1], 10, 62)
	crc, crcErr := strconv.ParseUint(fields[2], 16, 32)
	if lengthErr != nil || crcErr != nil || fields[3] == "" {
		return header{}, damaged
	}
	return header{int64(length), uint32(crc), fields[3]}, nil
}
