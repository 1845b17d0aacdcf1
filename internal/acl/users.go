package acl

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
)

// Users holds users by name. The default user is always among them.
type Users map[string]User

// NewUsers adds a default user who may do everything without a login, unless the list has one.
func NewUsers(list ...User) Users {
	users := Users{DefaultName: DefaultUser()}
	for _, user := range list {
		users[user.name] = user
	}
	return users
}

// Sorted returns the users in the order of their names.
func (all Users) Sorted() []User {
	return slices.SortedFunc(maps.Values(all), func(a, b User) int { return strings.Compare(a.name, b.name) })
}

// Open reports whether a client needs no login.
func (all Users) Open() bool {
	user := all[DefaultName]
	return user.enabled && user.noPassword
}

// Set is ACL SETUSER, which makes the user if there is none. After an error nothing has changed.
func (all Users) Set(catalog Catalog, name string, rules []string) (err error) {
	user, exists := all[name]
	if !exists {
		if user, err = catalog.newUser(name); err != nil {
			return err
		}
	}
	if user, err = catalog.Apply(user, rules); err == nil {
		all[name] = user
	}
	return err
}

// Delete is ACL DELUSER. It returns the names that were there.
func (all Users) Delete(names []string) (deleted []string, err error) {
	if slices.Contains(names, DefaultName) {
		return nil, errDefaultStays
	}
	for _, name := range names {
		if _, exists := all[name]; exists {
			delete(all, name)
			deleted = append(deleted, name)
		}
	}
	return deleted, nil
}

// WithPassword returns the user as requirepass leaves it: with this password alone, or with nopass if it is empty.
func (u User) WithPassword(password string) User {
	if u.noPassword, u.hashes = password == "", nil; password != "" {
		u.hashes = [][sha256.Size]byte{sha256.Sum256([]byte(password))}
	}
	return u
}

// Overridden warns of a requirepass that does not do what it seems to, because by defines the default user. It may be empty.
func (all Users) Overridden(password, by string) (warning string) {
	switch {
	case password == "":
	case all.Open():
		return "clients need NO password, because " + by + " overrides it and gives the default user none"
	case !all[DefaultName].Accepts([]byte(password)):
		return "clients cannot log in with it, because " + by + " overrides it"
	}
	return ""
}
