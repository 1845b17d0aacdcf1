package command

import (
	"bytes"

	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/session"
)

const errNoStreamForGroup Error = "ERR The XGROUP subcommand requires the key to exist. " +
	"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically."

func streamGroupCommand() Command {
	return streamParent("xgroup", "Manages a stream's consumer groups.",
		streamSubcommand("xgroup|create", -5, Write|DenyOOM, groupCreate, "Adds a group, which starts after an ID."),
		streamSubcommand("xgroup|setid", -5, Write, groupSetID, "Moves a group to an ID."),
		streamSubcommand("xgroup|destroy", 4, Write, groupDestroy, "Removes a group, with its consumers and pending entries."),
		streamSubcommand("xgroup|createconsumer", 5, Write|DenyOOM, groupCreateConsumer, "Adds a consumer to a group."),
		streamSubcommand("xgroup|delconsumer", 5, Write, groupDeleteConsumer, "Removes a consumer, with its pending entries."),
	)
}

// echo returns an argument for an error's text. Redis stops at a zero byte.
func echo(arg []byte) string {
	text, _, _ := bytes.Cut(arg, []byte{0})
	return string(text)
}

func noKeyOrGroup(key, group []byte) Error {
	return Error("NOGROUP No such key '" + echo(key) + "' or consumer group '" + echo(group) + "'")
}

func noGroup(key, group []byte) Error {
	return Error("NOGROUP No such consumer group '" + echo(group) + "' for key name '" + echo(key) + "'")
}

// readGroup returns a group for reading only. It must exist.
func (c *Call) readGroup(key, name []byte) (*stream.Group, error) {
	s, err := readObject[*stream.Stream](c, key)
	if err != nil {
		return nil, err
	}
	if s == nil || s.Group(name) == nil {
		return nil, noKeyOrGroup(key, name)
	}
	return s.Group(name), nil
}

// editGroup is readGroup for writing.
func (c *Call) editGroup(key, name []byte) (*stream.Stream, *stream.Group, error) {
	if _, err := c.readGroup(key, name); err != nil {
		return nil, nil, err
	}
	s := c.writableStream(key)
	return s, s.Group(name), nil
}

// writableStream returns for writing the stream that was just read.
func (c *Call) writableStream(key []byte) *stream.Stream {
	s, _ := c.DB.EditObject(key).(*stream.Stream)
	return s
}

// managedGroup returns, for writing, the stream and the group that XGROUP names. Both must exist.
func (c *Call) managedGroup() (*stream.Stream, *stream.Group, error) {
	s, err := editObject[*stream.Stream](c, c.Args[2])
	switch {
	case err != nil:
		return nil, nil, err
	case s == nil:
		return nil, nil, errNoStreamForGroup
	case s.Group(c.Args[3]) == nil:
		return nil, nil, noGroup(c.Args[2], c.Args[3])
	}
	return s, s.Group(c.Args[3]), nil
}

func (c *Call) subcommandSyntaxError() error { return session.TooManyArguments(c.Args[0], c.Args[1]) }

// parseGroupOptions reads what follows the ID of XGROUP CREATE or SETID.
func parseGroupOptions(c *Call, mayMake bool) (read int64, makes bool, err error) {
	read = stream.Unknown
	for args := c.Args[5:]; err == nil && len(args) > 0; args = args[1:] {
		switch {
		case mayMake && Is(args[0], "mkstream"):
			makes = true
		case len(args) > 1 && Is(args[0], "entriesread"):
			args = args[1:]
			if read, err = Int(args[0]); read < stream.Unknown {
				err = Error("ERR value for ENTRIESREAD must be positive or -1")
			}
		default:
			err = c.subcommandSyntaxError()
		}
	}
	return read, makes, err
}

func groupCreate(c *Call) error {
	const maxWords = 8
	key := c.Args[2]
	read, makes, err := parseGroupOptions(c, true)
	if err != nil {
		return err
	}
	s, err := editObject[*stream.Stream](c, key)
	var last stream.ID
	switch {
	case err != nil:
	case s == nil && !makes:
		err = errNoStreamForGroup
	case len(c.Args) > maxWords:
		err = c.subcommandSyntaxError()
	case !Is(c.Args[4], "$"):
		last, err = parseID(c.Args[4], 0)
	case s != nil:
		last = s.Counters().Last
	}
	if err != nil {
		return err
	}
	if s == nil {
		s = c.newStream(key)
		c.Host.Modified(c.DB.Index(), key)
	}
	g := s.AddGroup(c.Args[3])
	if g == nil {
		return Error("BUSYGROUP Consumer Group name already exists")
	}
	g.Seek(last, read)
	c.changedQuietly(key, "xgroup-create")
	c.Reply.Simple("OK")
	return nil
}

func groupSetID(c *Call) error {
	const maxWords = 7
	read, _, err := parseGroupOptions(c, false)
	if err != nil {
		return err
	}
	s, g, err := c.managedGroup()
	var last stream.ID
	switch {
	case err != nil:
	case len(c.Args) > maxWords:
		err = c.subcommandSyntaxError()
	case Is(c.Args[4], "$"):
		last = s.Counters().Last
	default:
		last, err = parseIDOrEnd(c.Args[4], 0)
	}
	if err != nil {
		return err
	}
	g.Seek(last, read)
	c.changedQuietly(c.Args[2], "xgroup-setid")
	c.Reply.Simple("OK")
	return nil
}

func groupDestroy(c *Call) error {
	s, err := editObject[*stream.Stream](c, c.Args[2])
	if err != nil {
		return err
	}
	if s == nil {
		return errNoStreamForGroup
	}
	g := s.Group(c.Args[3])
	if g != nil {
		s.RemoveGroup(g)
		c.changedQuietly(c.Args[2], "xgroup-destroy")
		c.Host.Wake(c.DB.Index(), c.Args[2])
	}
	c.Reply.Int(oneIf(g != nil))
	return nil
}

func groupCreateConsumer(c *Call) error {
	_, g, err := c.managedGroup()
	if err != nil {
		return err
	}
	created := g.AddConsumer(c.Args[4], c.Now) != nil
	if created {
		c.changedQuietly(c.Args[2], "xgroup-createconsumer")
	}
	c.Reply.Int(oneIf(created))
	return nil
}

func groupDeleteConsumer(c *Call) error {
	_, g, err := c.managedGroup()
	if err != nil {
		return err
	}
	pending := 0
	if consumer := g.Consumer(c.Args[4]); consumer != nil {
		pending = consumer.PendingCount()
		g.RemoveConsumer(consumer)
		c.changedQuietly(c.Args[2], "xgroup-delconsumer")
	}
	c.Reply.Int(int64(pending))
	return nil
}
