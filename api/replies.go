package api

import (
	"encoding/json"

	"github.com/picket-ha/picket/internal/resp"
)

func writeMap(w *resp.Writer, fields []string) {
	w.Map(len(fields) / 2)
	w.BulkStrings(fields...)
}

func writeSet(w *resp.Writer, words []string) {
	w.Set(len(words))
	w.BulkStrings(words...)
}

func writeStatusSet(w *resp.Writer, prefix string, words []string) {
	w.Set(len(words))
	for _, word := range words {
		w.Simple(prefix + word)
	}
}

func writeInt(w *resp.Writer, name string, value int64) {
	w.BulkString(name)
	w.Int(value)
}

// writeBit writes an integer, in RESP3 too.
func writeBit(w *resp.Writer, set bool) {
	if set {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

func (c *client) writePairs(pairs [][2]string) {
	c.reply.Map(len(pairs))
	for _, pair := range pairs {
		c.reply.BulkStrings(pair[:]...)
	}
}

func replyJSON[T any](c *client, document T) error {
	text, err := json.Marshal(document)
	if err == nil {
		c.reply.Bulk(text)
	}
	return err
}

// acknowledge writes OK, or passes the error on.
func (c *client) acknowledge(err error) error {
	if err == nil {
		c.reply.Simple("OK")
	}
	return err
}
