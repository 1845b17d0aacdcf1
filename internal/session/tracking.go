package session

import "github.com/picket-ha/picket/internal/resp"

// Tracking is what CLIENT TRACKING asks for, or has put in force.
type Tracking struct {
	On, Broadcast, OptIn, OptOut, NoLoop bool
	// Redirect is the ID of the client that gets the messages, or 0.
	Redirect int64
	Prefixes []string
}

// ParseTracking reads the arguments of CLIENT TRACKING.
func ParseTracking(args [][]byte, isClient func(id int64) bool) (t Tracking, err error) {
	for options := args[1:]; len(options) > 0; options = options[1:] {
		switch option := Keyword(options[0]); {
		case option == "bcast":
			t.Broadcast = true
		case option == "optin":
			t.OptIn = true
		case option == "optout":
			t.OptOut = true
		case option == "noloop":
			t.NoLoop = true
		case option == "prefix" && len(options) > 1:
			t.Prefixes, options = append(t.Prefixes, string(options[1])), options[1:]
		case option != "redirect" || len(options) == 1:
			return t, ErrSyntax
		case t.Redirect != 0:
			return t, Refusal("ERR A client can only redirect to a single other client")
		default:
			id, isNumber := resp.ParseInt(options[1])
			if !isNumber {
				return t, ErrNotInteger
			}
			if !isClient(id) {
				return t, Refusal("ERR The client ID you want redirect to does not exist")
			}
			t.Redirect, options = id, options[1:]
		}
	}
	t.On, err = ParseSwitch(args[0])
	return t, err
}

// Check returns why CLIENT TRACKING ON may not take these options while the current ones
// are in force. Overlaps between prefixes are for the caller to find.
func (t Tracking) Check(current Tracking) error {
	const restart = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case !t.Broadcast && len(t.Prefixes) > 0:
		return Refusal("ERR PREFIX option requires BCAST mode to be enabled")
	case current.On && current.Broadcast != t.Broadcast:
		return Refusal("ERR You can't switch BCAST mode on/off" + restart)
	case t.Broadcast && (t.OptIn || t.OptOut):
		return Refusal("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case t.OptIn && t.OptOut:
		return Refusal("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case t.OptIn && current.OptOut, t.OptOut && current.OptIn:
		return Refusal("ERR You can't switch OPTIN/OPTOUT mode" + restart)
	}
	return nil
}

// CheckCaching checks the argument of CLIENT CACHING against the options in force.
func (t Tracking) CheckCaching(arg []byte) error {
	switch choice := Keyword(arg); {
	case !t.On:
		return Refusal("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case choice != "yes" && choice != "no":
		return ErrSyntax
	case choice == "yes" && !t.OptIn:
		return Refusal("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case choice == "no" && !t.OptOut:
		return Refusal("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	return nil
}
