package differential

// memoryConversations put back the settings that they change. A limit of 1 byte is always passed.
func memoryConversations() map[string]string {
	const (
		full, roomy = "; b: CONFIG SET maxmemory 1; ", "; b: CONFIG SET maxmemory 0 maxmemory-policy noeviction"
		counting    = "CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0 lfu-decay-time 0; "
		payload     = `"\x00\x01v\x09\x00\x41\xfa\x9f\x7e\x4d\xbe\xe9\x7f"`
	)
	return map[string]string{
		"out of memory": `SET k 1; RPUSH l a b; HSET h f v` + full + `SET j 1; INCR k; RPUSH l c; COPY k j; GET k; LPOP l; HDEL h f; EXPIRE k 1000
			RENAME k j; PUBLISH x 1; DEL j; FLUSHDB ASYNC` + roomy + `; SET j 1`,
		"out of memory, queued": `SET k 1` + full + `MULTI; SET j 1; GET k; EXEC; MULTI; GET k; DEL k; EXEC; MULTI; SET j 1; DISCARD` + roomy,
		"out of memory, exec":   `MULTI; SET k 1` + full + `EXEC; GET k; EXEC` + roomy,
		"limit within exec":     `SET j 1; MULTI; CONFIG SET maxmemory 1 maxmemory-policy allkeys-lru; SET k 1; GET j; EXEC; GET j` + roomy,
		"evicted, watched": `CONFIG SET maxmemory-policy volatile-ttl; SET k 1 EX 1000; SET j 1; WATCH k` + full + `MULTI; EXEC
			WATCH j; MULTI; MGET k j; EXEC` + roomy,
		"frequency": counting + `SET k 1; OBJECT FREQ k; GET k; OBJECT FREQ k; SET k 2; OBJECT FREQ k; APPEND k 0123456789abcdef; OBJECT FREQ k
			EXISTS k; TYPE k; TTL k; MEMORY USAGE j; OBJECT FREQ k; TOUCH k; OBJECT FREQ k; OBJECT IDLETIME k; OBJECT FREQ j; OBJECT IDLETIME j
			HSET h f v; OBJECT FREQ h; HSET h g v; OBJECT FREQ h
			CLIENT NO-TOUCH ON; GET k; INCRBY h 1; APPEND k x; OBJECT FREQ k; TOUCH k; OBJECT FREQ k
			RESTORE r 0 ` + payload + ` FREQ 100; OBJECT FREQ r; RESTORE r 0 ` + payload + ` REPLACE IDLETIME 1000; OBJECT FREQ r
			CONFIG SET lfu-log-factor 10 lfu-decay-time 1` + roomy + `; OBJECT FREQ k`,
		"eviction settings": `CONFIG SET maxmemory x; CONFIG SET maxmemory-policy x; CONFIG SET maxmemory-samples 0; CONFIG SET maxmemory-samples 65
			CONFIG SET lfu-log-factor -1; CONFIG SET lfu-decay-time x; CONFIG SET maxmemory 1GB maxmemory-policy Volatile-LRU; CONFIG GET maxmemory
			CONFIG GET maxmemory-policy; CONFIG GET slave-ignore-maxmemory` + roomy,
		"memory": `MEMORY; MEMORY NOPE; MEMORY USAGE; MEMORY USAGE k; MEMORY USAGE k SAMPLES 0; MEMORY USAGE k SAMPLES; MEMORY USAGE k SAMPLES x
			MEMORY USAGE k SAMPLES -1; MEMORY USAGE k x 1; MEMORY USAGE k samples 1 SAMPLES 2; MEMORY PURGE x; MEMORY STATS x; MEMORY DOCTOR x`,
	}
}
