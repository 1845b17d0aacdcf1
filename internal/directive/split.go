package directive

import (
	"encoding/hex"
	"errors"
	"strings"
)

const (
	// separators end a bare argument. The other blanks count only between arguments.
	separators = " \t\r\n"
	blanks     = separators + "\v\f"
	// escapeLetters[i], after a backslash, stands for escapedBytes[i].
	escapeLetters = `nrtba"\`
	escapedBytes  = "\n\r\t\b\a\"\\"
)

// Split cuts a line into arguments by Redis's rules. Double quotes know \xHH,
// \n, \r, \t, \b and \a, and a backslash before any other character keeps that
// character. Single quotes know only \'. A quote may open within an argument,
// and its closing quote ends the argument.
func Split(line string) ([]string, error) {
	var args []string
	for {
		line = strings.TrimLeft(line, blanks)
		if line == "" {
			return args, nil
		}
		end := strings.IndexAny(line, separators+`"'`)
		if end < 0 {
			return append(args, line), nil
		}
		arg, rest := line[:end], line[end:]
		if rest[0] == '"' || rest[0] == '\'' {
			quoted, after, err := unquote(rest)
			if err != nil {
				return nil, err
			}
			arg, rest = arg+quoted, after
		}
		args, line = append(args, arg), rest
	}
}

// unquote reads the quoted string with which text starts.
func unquote(text string) (value, rest string, err error) {
	quote, rest := text[0], text[1:]
	var out []byte
	for rest != "" && rest[0] != quote {
		char, size := nextByte(rest, quote)
		out, rest = append(out, char), rest[size:]
	}
	if rest == "" {
		return "", "", errors.New("unbalanced quotes: a quote is never closed")
	}
	if rest = rest[1:]; rest != "" && strings.IndexByte(blanks, rest[0]) < 0 {
		return "", "", errors.New("unbalanced quotes: a closing quote must be followed by a space")
	}
	return string(out), rest, nil
}

func nextByte(text string, quote byte) (char byte, size int) {
	if text[0] != '\\' || len(text) == 1 || (quote == '\'' && text[1] != '\'') {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= 4 {
		if decoded, err := hex.DecodeString(text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return escapedBytes[i], 2
	}
	return text[1], 2
}

// Join returns a line that Split reads back as args.
func Join(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = Quote(arg)
	}
	return strings.Join(quoted, " ")
}

// Quote returns printable ASCII that Split reads back as the one argument arg.
// It adds quotes only where they are needed.
func Quote(arg string) string {
	needsQuotes := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'\`, r) }
	if arg != "" && arg[0] != '#' && !strings.ContainsFunc(arg, needsQuotes) {
		return arg
	}
	return string(AppendQuoted(nil, []byte(arg)))
}

// AppendQuoted is Quote with the quotes always there.
func AppendQuoted(out, arg []byte) []byte {
	out = append(out, '"')
	for _, char := range arg {
		switch i := strings.IndexByte(escapedBytes, char); {
		case i >= 0:
			out = append(out, '\\', escapeLetters[i])
		case char < ' ' || char > '~':
			out = hex.AppendEncode(append(out, `\x`...), []byte{char})
		default:
			out = append(out, char)
		}
	}
	return append(out, '"')
}
