package api

import (
	"time"

	"github.com/picket-ha/picket/internal/resp"
)

// These limits are stated in docs/protocol.md. Sizes are in bytes.
const (
	defaultMaxClients = 10000

	maxArgs         = 1024
	maxInlineLength = 64 << 10
	maxCommandSize  = 1 << 20

	// A connection is not read while it is owed more than this.
	maxUnsentReplies = 1 << 20
	maxLateReplies   = 4096
	// A subscriber is dropped when it is owed more than this.
	maxUnsentEvents = 8 << 20

	// Every event is matched against every pattern, so these also bound Publish's work.
	maxSubscriptions     = 256
	maxSubscriptionBytes = 8 << 10

	// maxAnswerWait frees the connections of peers that gave up on a stuck disk.
	maxAnswerWait    = 10 * time.Second
	maxWriteWait     = time.Minute
	maxHandshakeWait = 10 * time.Second
	maxForgetWait    = 30 * time.Second
	// snapshotPoll is how often a removal or a switchover is looked at, as nothing signals its end.
	snapshotPoll = 10 * time.Millisecond

	maxUsers = 1024
	// maxLabelLength bounds a client's name, and its library's name and version.
	maxLabelLength = 4 << 10
	// maxPrefixes bounds the prefixes of CLIENT TRACKING, each as long as a label.
	maxPrefixes = 64

	// batchGrace is how long to look for the rest of a batch whose hold ran out.
	batchGrace  = 5 * time.Millisecond
	acceptPause = 250 * time.Millisecond
	// flushSize is how much of a long pipeline's replies gathers before it is sent.
	flushSize = 32 << 10
)

// These limits are stated in docs/http.md.
const (
	maxStreams       = 256
	maxPatterns      = 32
	maxPatternLength = 256
	streamHeartbeat  = 15 * time.Second
	// maxEventWait bounds SENTINEL PICKET-EVENTS with WAIT.
	maxEventWait      = 2 * time.Second
	maxTurnWait       = 2 * time.Second
	maxSwitchoverWait = 20 * time.Second

	peerViewLife       = 500 * time.Millisecond
	maxPeerViewWait    = time.Second
	maxPeerViewsAtOnce = 16
)

// patience holds how long a connection waits for each thing.
type patience struct {
	hold, restOfBatch, answer, write, handshake, forget time.Duration
}

func inputLimits(loggedIn bool) resp.Limits {
	return resp.Limits{
		MaxArgs: maxArgs, MaxBulk: maxCommandSize, MaxInline: maxInlineLength, MaxCommand: maxCommandSize,
		BeforeLogin: !loggedIn,
	}
}
