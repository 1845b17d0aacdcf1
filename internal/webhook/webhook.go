// Package webhook posts a journal's events to a URL.
//
// Invariants:
//   - Events go out in order and one at a time. The journal is the only queue.
//   - An event is tried a bounded number of times, and then logged as dropped.
//   - Nothing of a URL but its host reaches the log, since paths and queries often hold tokens.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/model"
)

const (
	maxAttempts    = 5
	attemptTimeout = 5 * time.Second
	// FirstRetry is the usual wait after a first failure. Each later one is four times the last.
	FirstRetry = 250 * time.Millisecond
)

// Hook is a webhook directive.
type Hook struct {
	URL model.Secret
	// Events are patterns of names.
	Events []string
}

// Parse reads a URL and its patterns. With none, the hook gets the events that call for a person.
func Parse(address string, events []string) (Hook, error) {
	if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return Hook{}, errors.New("the URL must begin with http:// or https://, and name a host")
	}
	if len(events) == 0 {
		events = []string{"+switch-master", "+odown", "-odown", "-failover-abort-*"}
	}
	return Hook{model.Secret(address), events}, nil
}

// Sender posts to one hook.
type Sender struct {
	Hook
	// Key, unless empty, signs each body.
	Key        model.Secret
	Supervisor model.SupervisorID
	FirstRetry time.Duration
	Logger     *zap.Logger
}

// Run posts the events after an ID, until ctx ends.
func (s Sender) Run(ctx context.Context, events *journal.Journal, after journal.ID) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	defer transport.CloseIdleConnections()
	client := &http.Client{
		Transport: transport, Timeout: attemptTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	address, _ := url.Parse(string(s.URL)) // Parse has checked it.
	for filter := (journal.Filter{Names: s.Events}); ; {
		batch, grown := events.After(after)
		for _, event := range batch.Events {
			if !filter.Takes(event) || ctx.Err() != nil {
				continue
			}
			if err := s.deliver(ctx, client, event); err != nil {
				s.Logger.Warn("a webhook did not take an event", zap.String("host", address.Host), zap.String("event", event.Name), zap.Stringer("id", event.ID), zap.Error(err))
			}
		}
		select {
		case <-grown:
			after = batch.Next
		case <-ctx.Done():
			return
		}
	}
}

func (s Sender) deliver(ctx context.Context, client *http.Client, event journal.Event) error {
	body, err := json.Marshal(struct {
		journal.Event
		Supervisor model.SupervisorID `json:"supervisor"`
	}{event, s.Supervisor})
	if err != nil {
		return err
	}
	for attempt, wait := 1, s.FirstRetry; ; attempt, wait = attempt+1, wait*4 {
		final, err := s.post(ctx, client, body)
		if final || attempt == maxAttempts {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return err
		}
	}
}

// post reports whether there is no point in trying again.
func (s Sender) post(ctx context.Context, client *http.Client, body []byte) (final bool, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(s.URL), bytes.NewReader(body))
	if err != nil {
		return true, errors.New("the URL is not usable")
	}
	request.Header.Set("Content-Type", "application/json")
	if s.Key != "" {
		signature := hmac.New(sha256.New, []byte(s.Key))
		signature.Write(body)
		request.Header.Set("Picket-Signature", "sha256="+hex.EncodeToString(signature.Sum(nil)))
	}
	response, err := client.Do(request)
	if err != nil {
		return false, errors.Unwrap(err) // The outer error quotes the URL.
	}
	_ = response.Body.Close() // Only the status counts.
	status := response.StatusCode
	if status/100 == 2 {
		return true, nil
	}
	return status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests, fmt.Errorf("it answered with status %d", status)
}
