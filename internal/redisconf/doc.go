// Package redisconf holds what the supervisor's and the node's configurations
// share: Redis's directive names, and the values that both read alike.
//
// No error holds a password. The caller adds the place and the directive's name.
package redisconf
