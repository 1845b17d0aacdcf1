package command

func hashCommands() []Command { return nil }
