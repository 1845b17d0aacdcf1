package settings

import "math"

// Eviction is maxmemory and the directives that go with it.
type Eviction struct {
	// MaxMemory is in bytes, or 0 for no limit.
	MaxMemory int64
	Policy    EvictionPolicy
	Samples   int
	// LogFactor is lfu-log-factor, and DecayMinutes lfu-decay-time.
	LogFactor, DecayMinutes int
	// ReplicaIgnores is replica-ignore-maxmemory.
	ReplicaIgnores bool
}

// EvictionPolicy is maxmemory-policy.
type EvictionPolicy uint8

// The values of maxmemory-policy.
const (
	VolatileLRU EvictionPolicy = iota
	VolatileLFU
	VolatileRandom
	VolatileTTL
	VolatileLRM
	AllKeysLRU
	AllKeysLFU
	AllKeysRandom
	AllKeysLRM
	NoEviction
)

var policyNames = []string{
	"volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl", "volatile-lrm",
	"allkeys-lru", "allkeys-lfu", "allkeys-random", "allkeys-lrm", "noeviction",
}

func (p EvictionPolicy) String() string { return policyNames[p] }

// IsVolatile reports whether only keys with an expiry may be evicted.
func (p EvictionPolicy) IsVolatile() bool { return p <= VolatileLRM }

func evictionRows() []row {
	count := number[int](0, math.MaxInt32)
	return []row{
		{"maxmemory", "0", 0, field(memory[int64](0), func(s *Settings) *int64 { return &s.Eviction.MaxMemory })},
		{"maxmemory-policy", "noeviction", 0, field(choice[EvictionPolicy](policyNames...), func(s *Settings) *EvictionPolicy { return &s.Eviction.Policy })},
		{"maxmemory-samples", "5", 0, field(number[int](1, 64), func(s *Settings) *int { return &s.Eviction.Samples })},
		{"lfu-log-factor", "10", 0, field(count, func(s *Settings) *int { return &s.Eviction.LogFactor })},
		{"lfu-decay-time", "1", 0, field(count, func(s *Settings) *int { return &s.Eviction.DecayMinutes })},
		{"replica-ignore-maxmemory slave-ignore-maxmemory", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.Eviction.ReplicaIgnores })},
	}
}
