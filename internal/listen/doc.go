// Package listen gives Redis's bind, tls-port, unixsocket and protected-mode settings their meaning.
//
// Open returns every listener or none. The caller closes them, and supplies the
// default bind list: an empty list never means "everywhere".
package listen
