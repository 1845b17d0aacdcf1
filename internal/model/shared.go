package model

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Shared is what operators have told all supervisors about groups. Package fleet keeps its rules. It is never modified.
type Shared struct {
	// Changes are sorted by group and name, with at most one for each pair.
	Changes []Change
	// Seen has the latest stamp of each author, sorted by author. All of that author's earlier changes have been seen too.
	Seen []Stamp
}

// Change is the last word on a group's address, on its removal, or on one of its options.
type Change struct {
	Group, Name string
	Value       Secret
	Stamp       Stamp
}

// Author is a random number for one run of a supervisor. Its ID would not do:
// after the loss of its state file it would vouch for changes that it no longer has.
type Author uint64

// Stamp names one command, and orders it among the others.
type Stamp struct {
	// At is in milliseconds since 1970, and above every stamp that the author had seen.
	At int64
	By Author
}

// Compare orders stamps by time, and then by author.
func (s Stamp) Compare(other Stamp) int {
	return cmp.Or(cmp.Compare(s.At, other.At), cmp.Compare(s.By, other.By))
}

// After reports whether s is the later one.
func (s Stamp) After(other Stamp) bool { return s.Compare(other) > 0 }

func (s Stamp) String() string {
	return strconv.FormatInt(s.At, 10) + "-" + strconv.FormatUint(uint64(s.By), 16)
}

// ParseStamp reads what String wrote.
func ParseStamp(text string) (Stamp, error) {
	atText, byText, _ := strings.Cut(text, "-")
	at, atErr := strconv.ParseInt(atText, 10, 64)
	by, byErr := strconv.ParseUint(byText, 16, 64)
	if atErr != nil || byErr != nil || at <= 0 {
		return Stamp{}, fmt.Errorf("%.64q is not the stamp of a change", text)
	}
	return Stamp{At: at, By: Author(by)}, nil
}

// Receipt is a supervisor's answer to how far a change has spread.
type Receipt struct {
	ID    SupervisorID `json:"id"`
	Heard bool         `json:"heard"`
	// Problem says why the group is not as it was last told, or why nothing can be heard.
	Problem string `json:"problem,omitempty"`
	// HeardBy lists the other supervisors that are known to have saved the change.
	HeardBy []SupervisorID `json:"heard_by,omitempty"`
}
