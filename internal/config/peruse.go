package config

// Peruse is LoadSupervisor for a configuration that is not to run here. It
// looks at none of the folders, scripts or users' files that it names.
func Peruse(args []string) (Supervisor, error) {
	in, err := readInput(args)
	if err != nil {
		return Supervisor{}, err
	}
	d, err := build(in.catalog, in.file, in.flags, nil)
	if err != nil {
		return Supervisor{}, err
	}
	return d.Supervisor, nil
}
