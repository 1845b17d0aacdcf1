package session

import (
	"time"

	"github.com/picket-ha/picket/internal/resp"
)

// Client is what CLIENT KILL can tell connections apart by.
type Client struct {
	ID int64
	// Class is normal, master, replica or pubsub.
	Class, Addr, LocalAddr, User string
	Age                          time.Duration
	IsCaller                     bool
}

// Kill is a CLIENT KILL command.
type Kill struct {
	oldForm bool
	// filters holds the last one of each name.
	filters map[string]func(Client) bool
}

// ParseKill reads the arguments of CLIENT KILL.
func ParseKill(args [][]byte, isUser func(name string) bool) (kill Kill, err error) {
	kill = Kill{oldForm: len(args) == 1, filters: map[string]func(Client) bool{}}
	if kill.oldForm {
		args = [][]byte{[]byte("addr"), args[0]}
	} else {
		args = append([][]byte{[]byte("skipme"), []byte("yes")}, args...)
	}
	for ; len(args) > 0; args = args[2:] {
		if len(args) < 2 {
			return Kill{}, ErrSyntax
		}
		name := Keyword(args[0])
		if kill.filters[name], err = parseFilter(name, args[1], isUser); err != nil {
			return Kill{}, err
		}
	}
	return kill, nil
}

func parseFilter(name string, value []byte, isUser func(string) bool) (func(Client) bool, error) {
	text, word := string(value), Keyword(value)
	number, isNumber := resp.ParseInt(value)
	switch {
	case name == "id" && number < 1:
		return nil, Refusal("ERR client-id should be greater than 0")
	case name == "id":
		return func(c Client) bool { return c.ID == number }, nil
	case name == "maxage" && !isNumber:
		return nil, Refusal("ERR maxage is not an integer or out of range")
	case name == "maxage" && number < 1:
		return nil, Refusal("ERR maxage should be greater than 0")
	case name == "maxage":
		return func(c Client) bool { return int64(c.Age/time.Second) >= number }, nil
	case name == "type":
		class, err := parseClass(value)
		return func(c Client) bool { return c.Class == class }, err
	case name == "addr":
		return func(c Client) bool { return c.Addr == text }, nil
	case name == "laddr":
		return func(c Client) bool { return c.LocalAddr == text }, nil
	case name == "user" && !isUser(text):
		return nil, Refusal("ERR No such user '" + Excerpt(value) + "'")
	case name == "user":
		return func(c Client) bool { return c.User == text }, nil
	case name == "skipme" && (word == "yes" || word == "no"):
		return func(c Client) bool { return !c.IsCaller || word == "no" }, nil
	default:
		return nil, ErrSyntax
	}
}

// Matches reports whether the client is to be closed.
func (k Kill) Matches(client Client) bool {
	for _, passes := range k.filters {
		if !passes(client) {
			return false
		}
	}
	return true
}

// Reply writes the answer, or returns it if it is an error.
func (k Kill) Reply(w *resp.Writer, killed int) error {
	switch {
	case !k.oldForm:
		w.Int(int64(killed))
	case killed == 0:
		return Refusal("ERR No such client")
	default:
		w.Simple("OK")
	}
	return nil
}
