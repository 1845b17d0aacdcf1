package server

import (
	"slices"

	"github.com/picket-ha/picket/internal/node/command"
)

// redacted returns a command's words with nothing of a login left in them. It
// goes by the words alone, since a command that failed may hold a password too.
func (s *Server) redacted(r request) [][]byte {
	args, copied := r.args, false
	hide := func(from, count int) {
		if !copied {
			args, copied = slices.Clone(args), true
		}
		for i := from; i < min(from+count, len(args)); i++ {
			args[i] = []byte("(redacted)")
		}
	}
	switch r.command.Name {
	case "auth":
		hide(1, len(args))
	case "acl|setuser", "acl|getuser", "acl|deluser", "acl|dryrun":
		hide(2, len(args))
	case "hello", "command|getkeys", "command|getkeysandflags":
		hideLogins(r.args, 2, hide)
	case "migrate":
		hideLogins(r.args, 1, hide)
	case "config|set":
		// A mistyped name is still followed by the password, and a missing word puts that in a name's place.
		for i := 2; i < len(args); i += 2 {
			if known, secret := s.settings.Knows(string(r.args[i])); !known {
				hide(i, 2)
			} else if secret {
				hide(i+1, 1)
			}
		}
	}
	return args
}

// hideLogins hides the words after each AUTH and AUTH2, wherever it stands.
func hideLogins(args [][]byte, afterAuth int, hide func(from, count int)) {
	for i := range args {
		if command.Is(args[i], "auth") {
			hide(i+1, afterAuth)
		} else if command.Is(args[i], "auth2") {
			hide(i+1, 2)
		}
	}
}
