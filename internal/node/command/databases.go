package command

import (
	"errors"
	"math"

	"github.com/picket-ha/picket/internal/node/store"
)

func databaseCommands() []Command {
	return []Command{
		{Name: "select", Arity: 2, Flags: Loading | Stale | Fast | Dataless, Group: "connection", Summary: "Chooses the connection's database.", Run: databaseSelect},
		{Name: "dbsize", Arity: 1, Flags: ReadOnly | Fast, Group: "server", Summary: "Counts the keys of the database.", Run: databaseSize},
		{Name: "flushdb", Arity: -1, Flags: Write, Group: "server", Summary: "Deletes every key of the database.", Run: databaseFlush},
		{Name: "flushall", Arity: -1, Flags: Write, Group: "server", Summary: "Deletes every key of every database.", Run: databaseFlushAll},
		{Name: "swapdb", Arity: 3, Flags: Write | Fast, Group: "server", Summary: "Exchanges the keys of two databases.", Run: databaseSwap},
	}
}

func parseDatabaseIndex(arg []byte) (int, error) {
	index, err := Int(arg)
	if index < math.MinInt32 || index > math.MaxInt32 {
		return 0, Error("ERR value is out of range, value must between -2147483648 and 2147483647")
	}
	return int(index), err
}

func (c *Call) hasDatabase(index int) bool { return 0 <= index && index < c.Keyspace.Databases() }

// database returns the one that an argument names.
func (c *Call) database(arg []byte) (*store.DB, error) {
	index, err := parseDatabaseIndex(arg)
	if err != nil {
		return nil, err
	}
	if !c.hasDatabase(index) {
		return nil, ErrDBIndex
	}
	return c.Keyspace.DB(index), nil
}

func databaseSelect(c *Call) error {
	db, err := c.database(c.Args[1])
	if c.Clustered && errors.Is(err, ErrDBIndex) {
		return Error("ERR SELECT is not allowed in cluster mode")
	}
	if err == nil {
		c.DB = db
		c.Reply.Simple("OK")
	}
	return err
}

func databaseSize(c *Call) error {
	c.Reply.Int(int64(c.DB.Len()))
	return nil
}

func databaseFlush(c *Call) error { return c.flush(c.DB.Index(), c.DB.Index()+1) }

func databaseFlushAll(c *Call) error { return c.flush(0, c.Keyspace.Databases()) }

// flush empties the databases from first up to end. That is always quick, so SYNC and ASYNC are alike.
func (c *Call) flush(first, end int) error {
	if len(c.Args) > 2 || len(c.Args) == 2 && !Is(c.Args[1], "sync") && !Is(c.Args[1], "async") {
		return ErrSyntax
	}
	for index := first; index < end; index++ {
		db := c.Keyspace.DB(index)
		c.Host.Replacing(db, nil)
		c.Dirtied(db.Len())
		db.Flush()
	}
	c.Reply.Simple("OK")
	return nil
}

func databaseSwap(c *Call) error {
	if c.Clustered {
		return Error("ERR SWAPDB is not allowed in cluster mode")
	}
	first, err := parseDatabaseIndex(c.Args[1])
	if err != nil {
		return Error("ERR invalid first DB index")
	}
	second, err := parseDatabaseIndex(c.Args[2])
	if err != nil {
		return Error("ERR invalid second DB index")
	}
	if !c.hasDatabase(first) || !c.hasDatabase(second) {
		return ErrDBIndex
	}
	if first != second {
		a, b := c.Keyspace.DB(first), c.Keyspace.DB(second)
		c.Host.Replacing(a, b)
		c.Host.Replacing(b, a)
		c.Keyspace.Swap(first, second)
	}
	c.Dirtied(1)
	c.Reply.Simple("OK")
	return nil
}
