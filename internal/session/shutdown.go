package session

// ErrNoShutdown answers SHUTDOWN ABORT when there is nothing to abort.
const ErrNoShutdown Refusal = "ERR No shutdown in progress."

// Shutdown is the options of SHUTDOWN.
type Shutdown struct{ Save, NoSave, Now, Force, Abort bool }

// ParseShutdown reads the arguments of SHUTDOWN.
func ParseShutdown(args [][]byte) (s Shutdown, err error) {
	for _, arg := range args {
		switch Keyword(arg) {
		case "save":
			s.Save = true
		case "nosave":
			s.NoSave = true
		case "now":
			s.Now = true
		case "force":
			s.Force = true
		case "abort":
			s.Abort = true
		default:
			return Shutdown{}, ErrSyntax
		}
	}
	if s.Save && s.NoSave || s.Abort && s != (Shutdown{Abort: true}) {
		return Shutdown{}, ErrSyntax
	}
	return s, nil
}
