package glob

// Text is a string or its bytes.
type Text interface{ ~string | ~[]byte }

// Match reports whether the whole text fits the pattern. "*" is any run of
// bytes, "?" any one, "[a-cx]" one of a class and "[^a-cx]" one outside it.
// A backslash makes the next byte plain.
func Match[P, T Text](pattern P, text T) bool { return match(pattern, text, false) }

// MatchFold is Match with the case of ASCII letters ignored.
func MatchFold[P, T Text](pattern P, text T) bool { return match(pattern, text, true) }

// match returns only to the latest star after a mismatch. Everything else takes
// exactly one byte, so an earlier star could gain nothing by taking more.
func match[P, T Text](pattern P, text T, fold bool) bool {
	p, t := 0, 0
	afterStar, starEnd := -1, 0
	for t < len(text) {
		if p < len(pattern) {
			if pattern[p] == '*' {
				p++
				if p == len(pattern) {
					return true
				}
				afterStar, starEnd = p, t
				continue
			}
			if next, fits := matchByte(pattern, p, lower(text[t], fold), fold); fits {
				p, t = next, t+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		starEnd++
		p, t = afterStar, starEnd
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// matchByte tries the element that starts at p, and returns where the next one starts.
func matchByte[P Text](pattern P, p int, b byte, fold bool) (next int, fits bool) {
	switch {
	case pattern[p] == '?':
		return p + 1, true
	case pattern[p] == '[':
		return matchClass(pattern, p+1, b, fold)
	case pattern[p] == '\\' && p+1 < len(pattern):
		p++
	}
	return p + 1, lower(pattern[p], fold) == b
}

// matchClass keeps Redis's leniency: the pattern's end closes a class, a range
// may run backwards, and "]" can be a range's end.
func matchClass[P Text](pattern P, p int, b byte, fold bool) (next int, fits bool) {
	negated := p < len(pattern) && pattern[p] == '^'
	if negated {
		p++
	}
	for p < len(pattern) && pattern[p] != ']' {
		first, last := pattern[p], pattern[p]
		switch {
		case first == '\\' && p+1 < len(pattern):
			first, last = pattern[p+1], pattern[p+1]
			p += 2
		case p+2 < len(pattern) && pattern[p+1] == '-':
			first, last = min(first, pattern[p+2]), max(first, pattern[p+2])
			p += 3
		default:
			p++
		}
		fits = fits || lower(first, fold) <= b && b <= lower(last, fold)
	}
	return min(p+1, len(pattern)), fits != negated
}

func lower(b byte, fold bool) byte {
	if fold && 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}
