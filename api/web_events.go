package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/picket-ha/picket/internal/httpserve"
	"github.com/picket-ha/picket/internal/journal"
)

// stream serves /v1/events. A reader holds only a place in the journal, so a slow one costs no memory.
func (w *web) stream(out http.ResponseWriter, r *http.Request) error {
	filter, err := filterOf(r)
	if err != nil {
		return err
	}
	events := w.options.Journal
	after, err := journal.ParseID(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), events.Last().String()))
	if err != nil {
		return badRequest("%v", err)
	}
	select {
	case w.streams <- struct{}{}:
		defer func() { <-w.streams }()
	default:
		return fmt.Errorf("%d streams are open already", maxStreams)
	}
	out.Header().Set("Content-Type", "text/event-stream")
	out.Header().Set("X-Accel-Buffering", "no")
	connection, heartbeat := http.NewResponseController(out), time.NewTicker(streamHeartbeat)
	defer heartbeat.Stop()
	_ = connection.SetReadDeadline(time.Time{}) // It fails only with the connection, as the write then does.
	for text := []byte("retry: 1000\n"); r.Method == http.MethodGet; text = nil {
		batch, grown := events.After(after)
		_ = connection.SetWriteDeadline(time.Now().Add(httpserve.WriteTimeout))
		if _, err := out.Write(appendEvents(text, batch, filter)); err != nil || connection.Flush() != nil {
			break
		}
		select {
		case <-grown:
		case <-heartbeat.C:
		case <-r.Context().Done():
		}
		// The user may have been deleted meanwhile.
		if after = batch.Next; r.Context().Err() != nil || w.admitRequest(r, eventsCommand) != nil {
			break
		}
	}
	return nil
}

// appendEvents ends with the reader's new place, so that one which has had no event resumes from there too.
func appendEvents(text []byte, batch journal.Batch, filter journal.Filter) []byte {
	buffer, told := bytes.NewBuffer(text), false
	for _, event := range batch.Events {
		if filter.Takes(event) {
			data, _ := json.Marshal(event) // The type always encodes, and on one line.
			fmt.Fprintf(buffer, "id: %s\nevent: %s\ndata: %s\n\n", event.ID, event.Name, data)
			told = event.ID == batch.Next
		}
	}
	if !told {
		fmt.Fprintf(buffer, "id: %s\n\n", batch.Next)
	}
	return buffer.Bytes()
}
