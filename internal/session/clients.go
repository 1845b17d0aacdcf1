package session

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/resp"
)

// Refusals that many commands share.
const (
	ErrSyntax     Refusal = "ERR syntax error"
	ErrNotInteger Refusal = "ERR value is not an integer or out of range"
)

// Keyword returns the start of a word in lower case. It folds ASCII letters
// only: Unicode's rules would turn a Kelvin sign into a k.
func Keyword(word []byte) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, string(word[:min(len(word), maxExcerpt)]))
}

// TooManyArguments refuses a subcommand that was given more than its optional arguments.
func TooManyArguments(command, subcommand []byte) error {
	return Refusal("ERR unknown subcommand or wrong number of arguments for '" + Excerpt(subcommand) +
		"'. Try " + strings.ToUpper(Excerpt(command)) + " HELP.")
}

// ParseSwitch reads ON or OFF.
func ParseSwitch(arg []byte) (on bool, err error) {
	word := Keyword(arg)
	if word != "on" && word != "off" {
		return false, ErrSyntax
	}
	return word == "on", nil
}

// ParseMillis reads a timeout.
func ParseMillis(arg []byte) (time.Duration, error) {
	millis, ok := resp.ParseInt(arg)
	switch {
	case !ok:
		return 0, Refusal("ERR timeout is not an integer or out of range")
	case millis < 0:
		return 0, Refusal("ERR timeout is negative")
	case millis > math.MaxInt64-time.Now().UnixMilli():
		return 0, Refusal("ERR timeout is out of range")
	}
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(millis, century.Milliseconds())) * time.Millisecond, nil
}

// ParsePause reads a whole CLIENT PAUSE command.
func ParsePause(words [][]byte) (length time.Duration, writesOnly bool, err error) {
	if len(words) > 4 {
		return 0, false, TooManyArguments(words[0], words[1])
	}
	if len(words) == 4 {
		if writesOnly = Keyword(words[3]) == "write"; !writesOnly && Keyword(words[3]) != "all" {
			return 0, false, Refusal("ERR CLIENT PAUSE mode must be WRITE or ALL")
		}
	}
	length, err = ParseMillis(words[2])
	return length, writesOnly, err
}

// ParseUnblock reads a whole CLIENT UNBLOCK command.
func ParseUnblock(words [][]byte) (id int64, withError bool, err error) {
	if len(words) > 4 {
		return 0, false, TooManyArguments(words[0], words[1])
	}
	if len(words) == 4 {
		if withError = Keyword(words[3]) == "error"; !withError && Keyword(words[3]) != "timeout" {
			return 0, false, Refusal("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
		}
	}
	id, ok := resp.ParseInt(words[2])
	if !ok {
		return 0, false, ErrNotInteger
	}
	return id, withError, nil
}

func parseClass(arg []byte) (string, error) {
	class := strings.Replace(Keyword(arg), "slave", "replica", 1)
	if !slices.Contains([]string{"normal", "master", "replica", "pubsub"}, class) {
		return "", Refusal("ERR Unknown client type '" + Excerpt(arg) + "'")
	}
	return class, nil
}

// ParseList reads the arguments of CLIENT LIST, which name a class, or IDs, or neither.
func ParseList(args [][]byte) (class string, ids []int64, err error) {
	switch {
	case len(args) == 2 && Keyword(args[0]) == "type":
		class, err = parseClass(args[1])
	case len(args) > 1 && Keyword(args[0]) == "id":
		for _, arg := range args[1:] {
			id, ok := resp.ParseInt(arg)
			if !ok {
				return "", nil, Refusal("ERR Invalid client ID")
			}
			ids = append(ids, id)
		}
	case len(args) > 0:
		err = ErrSyntax
	}
	return class, ids, err
}
