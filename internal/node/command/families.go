package command

func keyFamilies() [][]Command {
	return [][]Command{
		stringCommands(), keyCommands(), dumpCommands(), hashCommands(), setCommands(), listCommands(), sortedSetCommands(),
		bitmapCommands(), hyperLogLogCommands(), geoCommands(), sortCommands(), hashExpiryCommands(), streamCommands(),
	}
}
