package resp

// maxShortDigits keeps a length far from overflow.
const maxShortDigits = 8

// whole reads the usual command in one pass: a multibulk that has all arrived, and is well within
// the limits. For anything else its size is 0, and the careful parser decides.
func (p *Parser) whole(args [][]byte, input []byte) (_ [][]byte, size int) {
	limits := &p.Limits
	if limits.BeforeLogin || limits.MaxInline < maxShortDigits+2 {
		return args, 0
	}
	input = input[:min(len(input), limits.MaxCommand)]
	count, at := shortLength(input, 0, '*')
	if at == 0 || count > limits.MaxArgs {
		return args, 0
	}
	first := len(args)
	for range count {
		length, start := shortLength(input, at, '$')
		end := start + length
		if start == 0 || length > limits.MaxBulk || end+2 > len(input) || input[end] != '\r' || input[end+1] != '\n' {
			clear(args[first:]) // They would keep the buffer alive.
			return args[:first], 0
		}
		args, at = append(args, input[start:end:end]), end+2
	}
	return args, at
}

// shortLength reads a line of a type byte and a positive number. next is 0 if that is not there.
func shortLength(input []byte, at int, kind byte) (n, next int) {
	line := input[at:]
	if len(line) < 4 || line[0] != kind || line[1]-'1' > 8 {
		return 0, 0
	}
	for i := 1; i+1 < len(line) && i <= maxShortDigits+1; i++ {
		if digit := line[i] - '0'; digit <= 9 {
			n = n*10 + int(digit)
			continue
		}
		if line[i] == '\r' && line[i+1] == '\n' {
			return n, at + i + 2
		}
		break
	}
	return 0, 0
}
