package command

import "github.com/picket-ha/picket/internal/node/hll"

func sketchDebugCommands() []Command {
	const group = "hyperloglog"
	return []Command{
		{
			Name: "pfdebug", Arity: 3, Flags: Write | DenyOOM | Admin, Keys: Keys{First: 2, Last: 2, Step: 1}, Group: group,
			Summary: "Shows how a HyperLogLog is stored, or makes it dense.", Run: sketchDebug,
		},
		{Name: "pfselftest", Arity: 1, Flags: Admin, Group: group, Summary: "Checks the HyperLogLog arithmetic on known elements.", Run: sketchSelfTest},
	}
}

func sketchDebug(c *Call) error {
	action, key := c.Args[1], c.Args[2]
	sketch, expiresAt, err := asSketch(c.lookupAndTouch(key))
	switch {
	case err != nil:
		return err
	case sketch == nil:
		return Error("ERR The specified key does not exist")
	case Is(action, "encoding") && sketch.IsDense():
		c.Reply.Simple("dense")
	case Is(action, "encoding"):
		c.Reply.Simple("sparse")
	case Is(action, "decode"):
		return replyRuns(c, sketch)
	case Is(action, "todense"), Is(action, "getreg"):
		var registers hll.Registers
		dense, err := sketch.Dense()
		if err != nil || registers.Include(dense) != nil {
			return errCorruptSketch
		}
		converted := !sketch.IsDense()
		if converted {
			c.SetString(key, dense, expiresAt)
			c.Dirtied(1)
			c.Host.Modified(c.DB.Index(), key)
		}
		if Is(action, "todense") {
			c.Reply.Int(oneIf(converted))
			return nil
		}
		c.Reply.Array(len(registers))
		for _, value := range &registers {
			c.Reply.Int(int64(value))
		}
	default:
		return Error("ERR Unknown PFDEBUG subcommand '" + string(action[:min(len(action), 128)]) + "'")
	}
	return nil
}

func replyRuns(c *Call, sketch hll.Sketch) error {
	if sketch.IsDense() {
		return Error("ERR HLL encoding is not sparse")
	}
	runs, err := sketch.Runs()
	if err != nil {
		return errCorruptSketch
	}
	c.Reply.Bulk(runs)
	return nil
}

func sketchSelfTest(c *Call) error {
	if err := hll.SelfTest(); err != nil {
		return Error("ERR TESTFAILED " + err.Error())
	}
	c.Reply.Simple("OK")
	return nil
}
