package differential

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// record is what a key holds. It is read with plain commands, so that it rests on no digest of the node's own.
type record struct {
	kind, content, expiresAt string
	fieldTimes               []string
}

// dataset has every record of a server, by database and key.
type dataset map[string]record

func readDataset(c *connection) dataset {
	data := dataset{}
	for db := range databases {
		keys := c.pipeline(words("SELECT", strconv.Itoa(db)), words("KEYS", "*"))[1].leaves()
		var describe, read [][]string
		for _, key := range keys {
			describe = append(describe, words("TYPE", key), words("PEXPIRETIME", key))
		}
		described := c.pipeline(describe...)
		for i, key := range keys {
			read = append(read, readCommand(described[2*i].text, key))
		}
		for i, content := range c.pipeline(read...) {
			kind := described[2*i].text
			var fieldTimes []string
			if kind == "hash" {
				fieldTimes = readFieldTimes(c, keys[i], content)
			}
			data[fmt.Sprintf("%q of database %d", keys[i], db)] = record{kind, canonical(kind, content), described[2*i+1].text, fieldTimes}
		}
		// This shows keys that a replica hides, and should have been told to delete.
		data[fmt.Sprintf("the size of database %d", db)] = record{content: c.must("DBSIZE").text}
	}
	return data
}

func readCommand(kind, key string) []string {
	switch kind {
	case "list":
		return words("LRANGE", key, "0", "-1")
	case "set":
		return words("SMEMBERS", key)
	case "zset":
		return words("ZRANGE", key, "0", "-1", "WITHSCORES")
	case "hash":
		return words("HGETALL", key)
	case "stream":
		return words("XINFO", "STREAM", key, "FULL", "COUNT", "0")
	default:
		return words("GET", key)
	}
}

func canonical(kind string, content value) string {
	switch kind {
	case "set":
		return fmt.Sprint(sortedGroups(content.leaves(), 1))
	case "hash":
		return fmt.Sprint(sortedGroups(content.leaves(), 2))
	case "zset":
		// Servers may print one score in different ways.
		texts := content.leaves()
		for i := 1; i < len(texts); i += 2 {
			if score, err := strconv.ParseFloat(texts[i], 64); err == nil {
				texts[i] = fmt.Sprint(score + 0)
			}
		}
		return fmt.Sprintf("%q", texts)
	case "stream":
		return streamContent(content)
	default:
		return content.String()
	}
}

// differsFrom allows expiry times to be toleranceMillis apart.
func (got dataset) differsFrom(want dataset, toleranceMillis int64) error {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		a, b := got[name], want[name]
		if a.kind != b.kind || a.content != b.content || !closeTimes(a.expiresAt, b.expiresAt, toleranceMillis) ||
			!allCloseTimes(a.fieldTimes, b.fieldTimes, toleranceMillis) {
			return fmt.Errorf("%s\n   got %+v\n  want %+v", name, a, b)
		}
	}
	return nil
}
