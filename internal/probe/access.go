package probe

import (
	"maps"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

// maxQuotedBytes is how much of a command's name Redis quotes in an error.
const maxQuotedBytes = 128

// access is what it takes to be obeyed by a server. It is replaced, never changed.
type access struct {
	login model.Credentials
	// renames is keyed by the usual name, in capitals.
	renames map[string]model.Secret
}

// SetNodeAccess gives a group's login and its renamed commands, keyed by their
// usual names in any case. If either has changed, the group's connections are
// made afresh. With neither, Links keeps nothing about the group.
func (l *Links) SetNodeAccess(group string, login model.Credentials, renames map[string]model.Secret) {
	fresh := &access{login: login, renames: map[string]model.Secret{}}
	for usual, renamed := range renames {
		fresh.renames[strings.ToUpper(usual)] = renamed
	}
	l.accessMutex.Lock()
	defer l.accessMutex.Unlock()
	switch old := l.nodeAccess[group]; {
	case login == model.Credentials{} && len(renames) == 0:
		delete(l.nodeAccess, group)
	case old == nil || old.login != login || !maps.Equal(old.renames, fresh.renames):
		l.nodeAccess[group] = fresh
	}
}

// SetPeerLogin gives the login for other supervisors. If it has changed, their connections are made afresh.
func (l *Links) SetPeerLogin(login model.Credentials) {
	if l.peerAccess.Load().login != login {
		l.peerAccess.Store(&access{login: login})
	}
}

func (l *Links) accessTo(group string) *access {
	l.accessMutex.RLock()
	defer l.accessMutex.RUnlock()
	if known := l.nodeAccess[group]; known != nil {
		return known
	}
	return &l.noAccess
}

// spell returns the name by which the server knows a command.
func (a *access) spell(usual string) string {
	if renamed, found := a.renames[usual]; found {
		return string(renamed)
	}
	return usual
}

// disguise renames the commands until reveal is called, which also takes the new names out of their errors.
func (a *access) disguise(cmds []*redis.Cmd) (reveal func()) {
	if len(a.renames) == 0 {
		return func() {}
	}
	usual := make([]string, len(cmds))
	for i, cmd := range cmds {
		usual[i], _ = cmd.Args()[0].(string)
		cmd.Args()[0] = a.spell(usual[i])
	}
	return func() {
		for i, cmd := range cmds {
			cmd.Args()[0] = usual[i]
			if renamed, found := a.renames[usual[i]]; found && isServerError(cmd.Err()) {
				cmd.SetErr(censor(cmd.Err(), renamed, usual[i]))
			}
		}
	}
}

// serverError is a server's error whose text we have changed.
type serverError string

func (e serverError) Error() string { return string(e) }

// RedisError makes it a redis.Error.
func (serverError) RedisError() {}

func censor(err error, renamed model.Secret, usual string) error {
	standIn := usual + " (renamed)"
	if serverSaid(err, unknownCommand) {
		return serverError(unknownCommand + " " + standIn)
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(string(renamed[:min(len(renamed), maxQuotedBytes)]), ""))
	word := regexp.MustCompile(`(?i)([ '])` + quoted + `([ '|]|$)`)
	if !word.MatchString(err.Error()) {
		return err
	}
	return serverError(word.ReplaceAllString(err.Error(), "${1}"+standIn+"${2}"))
}
