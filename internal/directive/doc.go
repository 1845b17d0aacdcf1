// Package directive reads the syntax of redis.conf and sentinel.conf, from
// files and from the command line. It gives no meaning to any directive but
// include, and dir as the base of a relative include.
//
// Invariants: every Line has at least one argument; reading is bounded in
// size, depth and number of files; and no error holds a directive's value,
// other than the path of a file.
//
// The caller compares names without regard to case, and passes an unknown name
// through SafeName before it shows it.
package directive
