package courier

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/picket-ha/picket/internal/resp"
)

const (
	maxLine  = 16 << 10
	maxDepth = 8
	// maxReply bounds the memory of one reply, in which each element counts as elementCost more than its text.
	maxReply    = 64 << 20
	elementCost = 48
)

// Kind is the type of a reply.
type Kind uint8

// The kinds of RESP2.
const (
	Null Kind = iota
	Status
	Error
	Integer
	Bulk
	Array
)

// Reply is the answer to one command.
type Reply struct {
	Kind Kind
	// Text has an Integer's digits, and an Error's code and message.
	Text     string
	Elements []Reply
}

type replyError string

func (e replyError) Error() string { return string(e) }

const (
	errMalformed replyError = "the reply is not RESP2"
	errTooLarge  replyError = "the reply is too large"
)

func readReply(in *bufio.Reader) (Reply, error) {
	return (&replyReader{in: in, room: maxReply}).read(0)
}

type replyReader struct {
	in   *bufio.Reader
	room int64
}

func (r *replyReader) read(depth int) (Reply, error) {
	line, err := r.line()
	if err != nil {
		return Reply{}, err
	}
	if r.room -= elementCost + int64(len(line)); r.room < 0 || depth > maxDepth {
		return Reply{}, errTooLarge
	}
	if len(line) == 0 {
		return Reply{}, errMalformed
	}
	kind, text := line[0], line[1:]
	switch number, isNumber := resp.ParseInt(text); {
	case kind == '+':
		return Reply{Kind: Status, Text: string(text)}, nil
	case kind == '-':
		return Reply{Kind: Error, Text: string(text)}, nil
	case kind == ':' && isNumber:
		return Reply{Kind: Integer, Text: string(text)}, nil
	case kind != '$' && kind != '*', !isNumber, number < -1:
		return Reply{}, errMalformed
	case number == -1:
		return Reply{Kind: Null}, nil
	case number > r.room:
		return Reply{}, errTooLarge
	case kind == '$':
		return r.bulk(number)
	default:
		return r.array(number, depth)
	}
}

func (r *replyReader) line() ([]byte, error) {
	line, err := r.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, errTooLarge
	} else if err != nil {
		return nil, err
	}
	line, ended := bytes.CutSuffix(line, []byte("\r\n"))
	if !ended {
		return nil, errMalformed
	}
	return line, nil
}

func (r *replyReader) bulk(length int64) (Reply, error) {
	r.room -= length
	var text strings.Builder
	if _, err := io.CopyN(&text, r.in, length); err != nil {
		return Reply{}, err
	}
	rest, err := r.line()
	if len(rest) > 0 {
		err = errMalformed
	}
	return Reply{Kind: Bulk, Text: text.String()}, err
}

func (r *replyReader) array(length int64, depth int) (Reply, error) {
	array := Reply{Kind: Array}
	for range length {
		element, err := r.read(depth + 1)
		if err != nil {
			return Reply{}, err
		}
		array.Elements = append(array.Elements, element)
	}
	return array, nil
}
