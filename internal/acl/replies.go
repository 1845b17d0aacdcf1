package acl

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

// This file answers the subcommands of ACL, for a supervisor and for a node.
// words is the whole command. A function writes a reply or returns a whole error reply, never both.

// The errors of ACL LOAD and ACL SAVE.
const (
	ErrNoFile session.Refusal = "ERR This Redis instance is not configured to use an ACL file. You may want to specify users " +
		"via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) " +
		"in order to store users in the Redis configuration."
	ErrNotSaved session.Refusal = "ERR There was an error trying to save the ACLs. Please check the server logs for more information"
)

const errDefaultStays session.Refusal = "ERR The 'default' user cannot be removed"

// NotLoaded is the reply to an ACL LOAD that failed.
func NotLoaded(cause error) session.Refusal {
	return session.Refusal(fmt.Sprintf("ERR %v. WARNING: ACL errors detected, no change to the previously active ACL rules was performed", cause))
}

// NotSet is the reply to an ACL SETUSER that failed.
func NotSet(cause error) session.Refusal {
	if mistake, ok := errors.AsType[ruleError](cause); ok {
		return session.Refusal(mistake.reply())
	}
	return session.Refusal("ERR " + cause.Error())
}

// NotFound is the error of ACL DRYRUN, where what is "User" or "Command".
func NotFound(what string, name []byte) session.Refusal {
	return session.Refusal("ERR " + what + " '" + session.Excerpt(name) + "' not found")
}

// WriteUser answers ACL GETUSER.
func (all Users) WriteUser(w *resp.Writer, name string) {
	user, exists := all[name]
	if !exists {
		w.Null()
		return
	}
	w.Map(6)
	w.BulkString("flags")
	w.Set(len(user.flags()))
	w.BulkStrings(user.flags()...)
	w.BulkString("passwords")
	w.StringArray(user.Hashes())
	user.selectors[0].write(w)
	w.BulkString("selectors")
	w.Array(len(user.selectors) - 1)
	for _, selector := range user.selectors[1:] {
		w.Map(3)
		selector.write(w)
	}
}

func (s *Selector) write(w *resp.Writer) {
	w.BulkStrings("commands", strings.Join(s.Commands(), " "), "keys", strings.Join(s.Keys(), " "), "channels", strings.Join(s.Channels(), " "))
}

// WriteEach answers ACL LIST with User.Line, and ACL USERS with User.Name.
func (all Users) WriteEach(w *resp.Writer, text func(User) string) {
	w.Array(len(all))
	for _, user := range all.Sorted() {
		w.BulkString(text(user))
	}
}

// WriteCategories answers ACL CAT. members returns the names of a category's commands.
func WriteCategories(w *resp.Writer, words [][]byte, members func(category string) []string) error {
	switch {
	case len(words) > 3:
		return session.TooManyArguments(words[0], words[1])
	case len(words) == 2:
		w.StringArray(Categories())
	case !slices.Contains(Categories(), session.Keyword(words[2])):
		return session.Refusal("ERR Unknown category '" + session.Excerpt(words[2]) + "'")
	default:
		w.StringArray(members(session.Keyword(words[2])))
	}
	return nil
}

// WritePassword answers ACL GENPASS.
func WritePassword(w *resp.Writer, words [][]byte) error {
	const defaultBits, maxBits = 256, 4096
	bits, err := optionalNumber(words, defaultBits)
	if err != nil {
		return err
	}
	if bits < 1 || bits > maxBits {
		return session.Refusal(fmt.Sprint("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to ", maxBits))
	}
	random := make([]byte, (bits+7)/8)
	_, _ = rand.Read(random) // It never fails.
	w.BulkString(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}

// Answer answers ACL LOG.
func (l *Log) Answer(w *resp.Writer, words [][]byte, now time.Time) error {
	const defaultCount = 10
	if len(words) == 3 && session.Keyword(words[2]) == "reset" {
		l.Reset()
		w.Simple("OK")
		return nil
	}
	count, err := optionalNumber(words, defaultCount)
	if err != nil {
		return err
	}
	entries := l.latest(count)
	w.Array(len(entries))
	for _, entry := range entries {
		w.Map(10)
		writeInt(w, "count", entry.Count)
		w.BulkStrings("reason", string(entry.Reason), "context", string(entry.Context), "object", entry.Object, "username", entry.User, "age-seconds")
		w.Double(float64(now.Sub(entry.Updated).Milliseconds()) / 1000)
		w.BulkStrings("client-info", entry.Client)
		writeInt(w, "entry-id", entry.ID)
		writeInt(w, "timestamp-created", entry.Created.UnixMilli())
		writeInt(w, "timestamp-last-updated", entry.Updated.UnixMilli())
	}
	return nil
}

// optionalNumber reads a subcommand's only argument, if it has one.
func optionalNumber(words [][]byte, fallback int64) (int64, error) {
	if len(words) == 2 {
		return fallback, nil
	}
	if len(words) > 3 {
		return 0, session.TooManyArguments(words[0], words[1])
	}
	number, ok := resp.ParseInt(words[2])
	if !ok {
		return 0, session.ErrNotInteger
	}
	return number, nil
}

func writeInt(w *resp.Writer, name string, value int64) {
	w.BulkString(name)
	w.Int(value)
}
