package session

import (
	"bytes"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/resp"
)

// RedisVersion is what clients are told, as they choose their features by it.
const RedisVersion = "7.2.4"

// Refusal is the text of an error reply.
type Refusal string

func (r Refusal) Error() string { return string(r) }

const (
	defaultUser  = "default"
	maxExcerpt   = 128
	notPrintable = " cannot contain spaces, newlines or special characters."
)

// ErrWrongPassword does not say whether the user exists.
const ErrWrongPassword Refusal = "WRONGPASS invalid username-password pair or user is disabled."

// ParseAuth reads the arguments of AUTH. noPassword says that the default user has none.
func ParseAuth(args [][]byte, noPassword bool) (user string, password []byte, err error) {
	switch {
	case len(args) > 2:
		return "", nil, ErrSyntax
	case len(args) == 2:
		return string(args[0]), args[1], nil
	case noPassword:
		return "", nil, Refusal("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	default:
		return defaultUser, args[0], nil
	}
}

// Peer is what HELLO can change about a client.
type Peer struct {
	Protocol resp.Protocol
	LoggedIn bool
	Name     string
}

// Hello returns the client as the arguments of HELLO leave it. It is logged in unless there is an error.
// auth takes a user and a password, and is called only once all else is known to be right.
func Hello(client Peer, args [][]byte, auth func(args [][]byte) error) (Peer, error) {
	if len(args) > 0 {
		version, ok := resp.ParseInt(args[0])
		if !ok {
			return client, Refusal("ERR Protocol version is not an integer or out of range")
		}
		if version != 2 && version != 3 {
			return client, Refusal("NOPROTO unsupported protocol version")
		}
		client.Protocol, args = resp.Protocol(version), args[1:]
	}
	var login [][]byte
	for len(args) > 0 {
		switch {
		case bytes.EqualFold(args[0], []byte("auth")) && len(args) >= 3:
			login, args = args[1:3], args[3:]
		case bytes.EqualFold(args[0], []byte("setname")) && len(args) >= 2:
			if err := CheckName(args[1]); err != nil {
				return client, err
			}
			client.Name, args = string(args[1]), args[2:]
		default:
			return client, Refusal("ERR Syntax error in HELLO option '" + Excerpt(args[0]) + "'")
		}
	}
	if login != nil {
		client.LoggedIn = true
		return client, auth(login)
	}
	if !client.LoggedIn {
		return client, Refusal("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client " +
			"and select the RESP protocol version at the same time")
	}
	return client, nil
}

// CheckName checks the argument of CLIENT SETNAME.
func CheckName(name []byte) error {
	if !isPrintable(name) {
		return Refusal("ERR Client names" + notPrintable)
	}
	return nil
}

// CheckInfo checks the arguments of CLIENT SETINFO, and reports whether they name the library's version.
func CheckInfo(attribute, value []byte) (isVersion bool, err error) {
	isVersion = bytes.EqualFold(attribute, []byte("lib-ver"))
	switch {
	case !isVersion && !bytes.EqualFold(attribute, []byte("lib-name")):
		return false, Refusal("ERR Unrecognized option '" + Excerpt(attribute) + "'")
	case !isPrintable(value):
		return false, Refusal("ERR " + string(attribute) + notPrintable)
	}
	return isVersion, nil
}

func isPrintable(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < '!' || b > '~' })
}

// Excerpt cuts an argument for an error reply.
func Excerpt(arg []byte) string {
	text, _, _ := strings.Cut(string(arg[:min(len(arg), maxExcerpt)]), "\x00")
	return text
}
