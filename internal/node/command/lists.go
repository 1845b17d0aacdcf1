package command

func listCommands() []Command { return nil }
