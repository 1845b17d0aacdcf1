package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

// Each event's payload lists the statuses with which the receiver answers it; 0 hangs up.
func TestRetriesAreBoundedAndInOrder(t *testing.T) {
	attempts := make(chan string, 64)
	tried := map[journal.ID]int{}
	turn := make(chan struct{}, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn <- struct{}{}
		defer func() { <-turn }()
		var event journal.Event
		_ = json.NewDecoder(r.Body).Decode(&event) // The test then sees a nameless attempt.
		statuses := strings.Fields(event.Payload + " 200")
		status, _ := strconv.Atoi(statuses[min(tried[event.ID], len(statuses)-1)])
		tried[event.ID]++
		if attempts <- event.Name; status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	defer receiver.Close()
	hook, err := Parse(receiver.URL+"/hidden-token", []string{"+*"})
	if err != nil {
		t.Fatal(err)
	}
	events := journal.New()
	start := events.Last()
	for _, event := range []string{"+a 500 429", "-skipped", "+b 0 0 0 0 0", "+c 404", "+d 307", "+e"} {
		name, payload, _ := strings.Cut(event, " ")
		events.Append(model.Event{Name: name, Payload: payload}, 0)
	}
	core, logs := observer.New(zap.DebugLevel)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		Sender{Hook: hook, FirstRetry: time.Microsecond, Logger: zap.New(core)}.Run(ctx, events, start)
		close(done)
	}()
	got := ""
	testbed.Eventually(t, "the last event", func() bool {
		for len(attempts) > 0 {
			got += <-attempts
		}
		return strings.HasSuffix(got, "+e")
	})
	stop()
	<-done
	if want := "+a+a+a+b+b+b+b+b+c+d+e"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if text := fmt.Sprint(logs.All()); logs.Len() < 3 || strings.Contains(text, "hidden-token") {
		t.Errorf("the log has %s", text)
	}
}
