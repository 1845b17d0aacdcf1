package command

func dumpCommands() []Command { return nil }
