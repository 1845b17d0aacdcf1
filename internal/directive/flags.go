package directive

import (
	"fmt"
	"strings"
)

// ParseCommandLine reads "[FILE] [--directive value ...]". A flag takes the
// words up to the next flag, as they are. A value that starts with two dashes
// is written --directive=value.
func ParseCommandLine(words []string) (file string, flags []Line, err error) {
	for i, word := range words {
		name, isFlag := strings.CutPrefix(word, "--")
		switch {
		case isFlag:
			flag, err := startFlag(name)
			if err != nil {
				return "", nil, err
			}
			flags = append(flags, flag)
		case len(flags) > 0:
			last := &flags[len(flags)-1]
			last.Args = append(last.Args, word)
		case i == 0 && word != "" && word[0] != '-':
			file = word
		default:
			return "", nil, fmt.Errorf("argument %d: expected one config file, then flags of the form --directive value", i+1)
		}
	}
	return file, flags, nil
}

func startFlag(text string) (Line, error) {
	end := strings.IndexAny(text, "="+separators)
	if end < 0 {
		end = len(text)
	}
	name, rest := text[:end], text[end:]
	flag := Line{Place: Place{Source: "flag --" + SafeName(name)}, Args: []string{name}}
	if value, found := strings.CutPrefix(rest, "="); found {
		flag.Args = append(flag.Args, value)
		return flag, nil
	}
	// Container manifests often give "--port 26379" as one word, and Redis takes it.
	values, err := Split(rest)
	if err != nil {
		return Line{}, flag.Place.Errorf("%w", err)
	}
	flag.Args = append(flag.Args, values...)
	return flag, nil
}
