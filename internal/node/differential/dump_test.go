package differential

func dumpGenerators() []generator { return nil }
