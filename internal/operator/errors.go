package operator

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	// exitError: bad input, or nobody could be asked. Nothing has changed.
	exitError = 1
	// exitRefused: a group has no working primary, or a request was refused or failed.
	exitRefused = 2
	// exitUnknown: a request may have been taken, and its end was not seen.
	exitUnknown = 3
	// exitWanting: failover works, but not as well as it should.
	exitWanting = 4
)

type failure struct {
	code int
	text string
}

func (f failure) Error() string { return f.text }

func fail(code int, format string, args ...any) error {
	return failure{code: code, text: Escape(fmt.Sprintf(format, args...))}
}

// Unasked gives an error the exit status of bad input, or of a server that could not be asked.
func Unasked(err error) error { return fail(exitError, "%v", err) }

// Refused gives an error the exit status of a request that was refused or failed.
func Refused(err error) error { return fail(exitRefused, "%v", err) }

// Unfinished gives an error the exit status of a change whose end was not seen.
func Unfinished(err error) error { return fail(exitUnknown, "%v", err) }

// Wanting gives an error the exit status of a failover that works, but not as well as it should.
func Wanting(err error) error { return fail(exitWanting, "%v", err) }

// ExitCode returns the exit status for any error.
func ExitCode(err error) int {
	if f, found := errors.AsType[failure](err); found {
		return f.code
	}
	return exitError
}

// Escape keeps a text on one line, and from commanding the terminal.
func Escape(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

func noneAnswered(silent []string) error {
	return fail(exitError, "no supervisor answered (name one with --supervisor): %s", strings.Join(silent, "; "))
}
