package probe

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"unicode"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

// maxDetailBytes bounds how much of a server's text is passed on.
const maxDetailBytes = 300

const unknownCommand = "ERR unknown command"

// nonsense is a reply that no healthy server gives.
type nonsense string

func (n nonsense) Error() string { return string(n) }

func unexpectedReply(to string) error { return nonsense("unexpected reply to " + to) }

func isServerError(err error) bool {
	_, found := errors.AsType[redis.Error](err)
	return found
}

func isNonsense(err error) bool {
	_, found := errors.AsType[nonsense](err)
	return found
}

// serverSaid reports whether err is a server's error that starts with one of the prefixes, in any case.
func serverSaid(err error, prefixes ...string) bool {
	if err == nil {
		return false
	}
	said, found := errors.AsType[redis.Error](err)
	if !found {
		return false
	}
	text := said.Error()
	for _, prefix := range prefixes {
		if len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
			return true
		}
	}
	return false
}

// hungUp reports whether the other side closed an established connection.
func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// classify turns the end of a request into its outcome and detail.
func classify(err error) (model.Outcome, string) {
	switch {
	case err == nil:
		return model.Answered, ""
	case errors.Is(err, syscall.ECONNREFUSED):
		return model.Refused, describe(err)
	case isServerError(err) || isNonsense(err):
		return model.Rejected, describe(err)
	default:
		return model.Lost, describe(err)
	}
}

// describe returns an error's text as one short printable line.
func describe(err error) string {
	text := err.Error()
	if len(text) > maxDetailBytes {
		text = text[:maxDetailBytes] + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

// replyAs returns a command's reply, which must be a T.
func replyAs[T any](cmd *redis.Cmd) (T, error) {
	value, fits := cmd.Val().(T)
	if err := cmd.Err(); err != nil && !errors.Is(err, redis.Nil) {
		return value, err
	}
	if !fits {
		return value, unexpectedReply(fmt.Sprint(cmd.Args()[0]))
	}
	return value, nil
}

// checkPong accepts the replies to PING that show a working server.
func checkPong(cmd *redis.Cmd) error {
	text, err := replyAs[string](cmd)
	switch {
	case serverSaid(err, "LOADING", "MASTERDOWN"):
		return nil
	case err == nil && text != "PONG":
		return unexpectedReply("PING")
	default:
		return err
	}
}

func checkOK(cmd *redis.Cmd) error {
	text, err := replyAs[string](cmd)
	if err == nil && text != "OK" {
		return unexpectedReply(fmt.Sprint(cmd.Args()[0]))
	}
	return err
}
