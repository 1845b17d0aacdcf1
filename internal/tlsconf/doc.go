// Package tlsconf gives Redis's tls-* directives their meaning.
//
// Invariants:
//   - An outgoing link checks the other side's chain against the CA, and not
//     its host name, as Redis does: nodes are found by IP address.
//   - A configuration that was handed out follows every later Reload.
//     Established connections are left alone.
//   - Reload replaces everything or nothing.
//
// Go's TLS has no setting for tls-ciphersuites (all three suites of TLS 1.3 are
// on), tls-prefer-server-ciphers or tls-dh-params-file, and sessions are never
// resumed, whatever tls-session-* say. The caller warns about those.
package tlsconf
