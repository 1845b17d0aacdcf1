package directive

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxNameLength = 64

// SafeName returns the part of an unknown name that may be shown. It stops
// after the first character that no name has, because in a slip such as
// requirepass=secret the rest is a value.
func SafeName(word string) string {
	name := leadingName(word)
	if name == word {
		return name
	}
	odd, _ := utf8.DecodeRuneInString(word[len(name):])
	quoted := strconv.QuoteRuneToASCII(odd)
	return name + quoted[1:len(quoted)-1] + "..."
}

func leadingName(word string) string {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return word[:min(maxNameLength, len(word)-len(strings.TrimLeft(word, nameCharacters)))]
}

// Unknown returns the error for a name that is not among the known ones of its kind.
func Unknown(place Place, kind, name string, known []string) error {
	hint := ""
	if nearest, found := Nearest(name, known); found {
		hint = fmt.Sprintf("; did you mean %q?", nearest)
	}
	return place.Errorf(`unknown %s "%s"%s`, kind, SafeName(name), hint)
}

// Nearest returns the known name that word most likely misspells or shortens.
// The known names are in lower case, and the earlier one wins a tie.
func Nearest(word string, known []string) (name string, found bool) {
	word = strings.ToLower(leadingName(word))
	limit := max(2, len(word)/3)
	best := min(limit+1, len(word))
	for _, candidate := range known {
		distance := editDistance(word, candidate)
		if strings.HasPrefix(candidate, word+"-") {
			distance = min(distance, limit)
		}
		if distance < best {
			name, best, found = candidate, distance, true
		}
	}
	return name, found
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
