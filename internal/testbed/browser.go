package testbed

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Browser is one tab of a headless Chromium.
//
// It speaks the few DevTools commands that it needs by itself, because every test
// that uses this package would have to compile and link a library of them all.
type Browser struct {
	// Complaints are uncaught exceptions, and what the page's security policy has blocked.
	Complaints []string

	t                 testing.TB
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
	session           string
}

// fields are the parameters of a DevTools command.
type fields = map[string]any

// OpenBrowser starts Chromium with an empty profile, until the test ends.
func OpenBrowser(t testing.TB) *Browser {
	t.Helper()
	cmd := exec.Command(Binary(t, "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-dev-shm-usage", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE "+Host)
	if os.Geteuid() == 0 { // Chromium does not start as root otherwise.
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	itsInput, commands, err := os.Pipe()
	must(t, err)
	replies, itsOutput, err := os.Pipe()
	must(t, err)
	// Wait returns once the helper processes have closed this output too, and so are done with the profile.
	var log strings.Builder
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = []*os.File{itsInput, itsOutput}, &log, Patience
	must(t, cmd.Start())
	_, _ = itsInput.Close(), itsOutput.Close()
	t.Cleanup(func() {
		_, _ = commands.Close(), replies.Close() // That makes it exit, as the end of this process would.
		defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); t.Failed() {
			t.Logf("log of chromium (%v):\n%s", err, &log)
		}
	})
	b := &Browser{t: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", fields{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", fields{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Runtime.enable", nil, nil)
	b.call("Log.enable", nil, nil)
	return b
}

// call decodes the command's result, unless result is nil. Each message is JSON and a zero byte.
func (b *Browser) call(method string, params fields, result any) {
	b.t.Helper()
	b.lastID++
	command := fields{"id": b.lastID, "method": method}
	if params != nil {
		command["params"] = params
	}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, err := json.Marshal(command)
	must(b.t, err)
	_, err = b.commands.Write(append(text, 0))
	must(b.t, err)
	must(b.t, b.replies.SetReadDeadline(time.Now().Add(Patience)))
	for {
		text, err = b.reader.ReadBytes(0)
		must(b.t, err)
		var message struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct{ Entry struct{ Source string } }
		}
		must(b.t, json.Unmarshal(text[:len(text)-1], &message))
		switch {
		case message.Method == "Runtime.exceptionThrown", message.Params.Entry.Source == "security":
			b.Complaints = append(b.Complaints, string(text))
		case message.ID != b.lastID:
		case message.Error != nil:
			b.t.Fatalf("%s: %s", method, message.Error)
		case result != nil:
			must(b.t, json.Unmarshal(message.Result, result))
			return
		default:
			return
		}
	}
}

// Visit starts to load a page.
func (b *Browser) Visit(url string) {
	b.t.Helper()
	b.call("Page.navigate", fields{"url": url}, nil)
}

// Eval returns the value of a JavaScript expression as text, or what it has thrown.
func (b *Browser) Eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result struct{ Value, Description string }
	}
	b.call("Runtime.evaluate", fields{"expression": "String(" + expression + ")"}, &reply)
	return reply.Result.Value + reply.Result.Description
}

// Await waits until the elements that a CSS selector finds show all of these texts.
func (b *Browser) Await(selector string, texts ...string) {
	b.t.Helper()
	Retry(b.t, func() error {
		shown := b.Eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.innerText ?? e.textContent).join("\n")`, selector))
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s shows %q, without %q; complaints: %q", selector, shown, text, b.Complaints)
			}
		}
		return nil
	})
}

// Press presses and releases keys, each a character or a name such as Enter.
func (b *Browser) Press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		text := map[string]string{"Enter": "\r"}[key]
		if len(key) == 1 {
			text = key
		}
		b.call("Input.dispatchKeyEvent", fields{"type": "keyDown", "key": key, "text": text}, nil)
		b.call("Input.dispatchKeyEvent", fields{"type": "keyUp", "key": key}, nil)
	}
}

// Resize also sets the colour scheme, "light" or "dark".
func (b *Browser) Resize(width, height int, scheme string) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", fields{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// Screenshot writes a PNG file.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	var picture struct{ Data []byte }
	b.call("Page.captureScreenshot", nil, &picture)
	must(b.t, os.WriteFile(path, picture.Data, 0o600))
}
