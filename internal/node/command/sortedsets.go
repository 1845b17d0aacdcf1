package command

func sortedSetCommands() []Command { return nil }
