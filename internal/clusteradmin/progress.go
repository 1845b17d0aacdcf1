package clusteradmin

import (
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"
)

// Lines reports progress as plain lines, one for each tenth of a job.
type Lines struct {
	Out   io.Writer
	tenth int
}

// Note ignores errors, like Moved: the work goes on when nobody reads.
func (l *Lines) Note(text string) { _, _ = fmt.Fprintln(l.Out, text) }

// Moved implements Progress.
func (l *Lines) Moved(slots, total int) {
	tenth := 10 * slots / max(total, 1)
	if tenth > l.tenth {
		l.Note(fmt.Sprintf("%d of %d slots moved", slots, total))
	}
	l.tenth = tenth
}

// Bar reports progress on a terminal.
type Bar struct {
	Out io.Writer
	bar *progressbar.ProgressBar
}

// Note prints above the bar.
func (b *Bar) Note(text string) {
	b.Clear()
	_, _ = fmt.Fprintln(b.Out, text)
}

// Moved implements Progress.
func (b *Bar) Moved(slots, total int) {
	if slots == 0 {
		b.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(b.Out), progressbar.OptionSetDescription("Slots"),
			progressbar.OptionShowCount(), progressbar.OptionFullWidth(), progressbar.OptionClearOnFinish(), progressbar.OptionSetRenderBlankState(true))
	}
	_ = b.bar.Set(slots)
}

// Clear wipes the bar, which returns with the next slot.
func (b *Bar) Clear() {
	if b.bar != nil {
		_ = b.bar.Clear()
	}
}
