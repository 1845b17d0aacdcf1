package gossip

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"

	"github.com/picket-ha/picket/internal/model"
)

// An envelope is a version byte, a kind byte and a body. The body of hellos is
// their texts, each after a two-byte length; that of a farewell is an ID.
const (
	envelopeVersion = 1
	kindHellos      = 'H'
	kindFarewell    = 'F'
	lengthBytes     = 2

	// maxEnvelopeBytes holds some 30,000 ordinary hellos.
	maxEnvelopeBytes = 4 << 20
)

var errBadEnvelope = errors.New("damaged, oversized or unknown envelope")

type envelope struct {
	hellos  []model.Hello
	leaving model.SupervisorID
}

// encodeHellos puts host in each hello that has none. It starts at a random
// one, so that if they do not all fit, each still gets its turn.
func encodeHellos(hellos []model.Hello, host string) []byte {
	data := []byte{envelopeVersion, kindHellos}
	first := rand.IntN(len(hellos) + 1)
	for i := range hellos {
		hello := hellos[(first+i)%len(hellos)]
		if hello.From.Addr.Host == "" {
			hello.From.Addr.Host = host
		}
		if text := hello.String(); len(text) <= model.MaxHelloLength && len(data)+lengthBytes+len(text) <= maxEnvelopeBytes {
			data = append(binary.BigEndian.AppendUint16(data, uint16(len(text))), text...)
		}
	}
	return data
}

func encodeFarewell(id model.SupervisorID) []byte {
	return append([]byte{envelopeVersion, kindFarewell}, id...)
}

// decode refuses all of an envelope whose framing is wrong, and skips a malformed hello.
func decode(data []byte) (envelope, error) {
	if len(data) < 2 || len(data) > maxEnvelopeBytes || data[0] != envelopeVersion {
		return envelope{}, errBadEnvelope
	}
	switch kind, body := data[1], data[2:]; kind {
	case kindFarewell:
		id, err := model.ParseSupervisorID(string(body))
		return envelope{leaving: id}, err
	case kindHellos:
		return decodeHellos(body)
	default:
		return envelope{}, errBadEnvelope
	}
}

func decodeHellos(body []byte) (envelope, error) {
	var opened envelope
	for len(body) > 0 {
		if len(body) < lengthBytes {
			return envelope{}, errBadEnvelope
		}
		end := lengthBytes + int(binary.BigEndian.Uint16(body))
		if end == lengthBytes || end > len(body) {
			return envelope{}, errBadEnvelope
		}
		if hello, err := model.ParseHello(string(body[lengthBytes:end])); err == nil {
			opened.hellos = append(opened.hellos, hello)
		}
		body = body[end:]
	}
	return opened, nil
}
