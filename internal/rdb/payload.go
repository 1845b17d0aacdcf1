package rdb

import (
	"encoding/binary"
	"errors"
)

const footerSize = 2 + checksumSize

// Payload is a value as DUMP gives it.
type Payload struct {
	Kind Kind
	// Bytes is the value of a String, and may point into the input. Stream reads a stream, and Elements the other kinds.
	Bytes []byte

	decoder
}

// unseal checks a payload's version and checksum, and reads nothing else.
func unseal(data []byte) (*Payload, error) {
	end := len(data) - footerSize
	if end < 0 {
		return nil, ErrFooter
	}
	version, stated := binary.LittleEndian.Uint16(data[end:]), binary.LittleEndian.Uint64(data[end+2:])
	if version > newestRedisVersion && version != valkeyVersion || stated != 0 && stated != checksum(0, data[:end+2]) {
		return nil, ErrFooter
	}
	return &Payload{decoder: decoder{in: input{window: data[:end]}, valkey: version == valkeyVersion}}, nil
}

// OpenPayload checks a payload's version and checksum, and starts on its value.
func OpenPayload(data []byte) (*Payload, error) {
	p, err := unseal(data)
	if err != nil {
		return nil, err
	}
	p.layout = p.layoutOf(p.in.byte())
	if p.Kind = p.layout.kind; p.Kind == String {
		p.Bytes = p.in.string()
		if err := p.finish(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Elements passes each element of a collection to add, which returns false for a duplicate.
func (p *Payload) Elements(add func(Element) bool) error {
	p.elements(add)
	return p.finish()
}

func (p *Payload) finish() error {
	if p.in.used < len(p.in.window) {
		p.in.fail(errors.New("bytes follow the value"))
	}
	if p.in.err != nil {
		return errorAt(p.in.offset(), nil, p.in.err)
	}
	return nil
}

// BuildPayload returns the payload of a value. write must write the value alone, as it would after Key.
func BuildPayload(kind Kind, write func(*Writer)) []byte {
	w := &Writer{buffer: []byte{typeOf(kind)}}
	write(w)
	if kind == TimedHash {
		return sealAs(TimedVersion, w.buffer)
	}
	return seal(w.buffer)
}

func seal(body []byte) []byte { return sealAs(PlainVersion, body) }

func sealAs(version Version, body []byte) []byte {
	data := binary.LittleEndian.AppendUint16(body, uint16(version))
	return binary.LittleEndian.AppendUint64(data, checksum(0, data))
}

// DumpLibraries returns the payload of FUNCTION DUMP.
func DumpLibraries(sources []string) []byte {
	w := new(Writer)
	w.Libraries(sources)
	return seal(w.buffer)
}

// ReadLibraries returns the sources in a payload of FUNCTION DUMP.
func ReadLibraries(data []byte) (sources []string, err error) {
	p, err := unseal(data)
	if err != nil {
		return nil, err
	}
	for p.in.used < len(p.in.window) && p.in.err == nil {
		if p.in.byte() != opFunction {
			return nil, errors.New("given type is not a function")
		}
		sources = append(sources, string(p.in.string()))
	}
	return sources, p.finish()
}
