package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"
)

// A screen is where all output goes. Results go to stdout, and the rest to stderr. It lets no control character through.
type screen struct {
	stdout, stderr *os.File
	json           bool

	mu  sync.Mutex
	bar *bar // nil unless one is showing
}

func newScreen(stdout, stderr *os.File) *screen { return &screen{stdout: stdout, stderr: stderr} }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// escape spells out, as JSON does, the characters that could command a terminal or reorder its text, except those in keep.
func escape(text, keep string) string {
	var b strings.Builder
	for _, r := range text {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// oneLine is for a name or an item within a line.
func oneLine(text string) string { return escape(text, "") }

// Write writes whole lines to stderr, above any progress bar.
func (s *screen) Write(lines []byte) (int, error) {
	return len(lines), s.write(s.stderr, string(lines))
}

func (s *screen) write(to io.Writer, lines string) error {
	lines = escape(lines, "\n\t")
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil && (to == s.stderr || isTerminal(s.stdout)) {
		to, lines = s.bar.container, "\r"+lines // the terminal may have echoed a ^C
	}
	_, err := io.WriteString(to, lines)
	return err
}

func (s *screen) emit[T any](to *os.File, value T, text string) error {
	if s.json {
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return err
		}
		text = line.String()
	}
	if text == "" {
		return nil
	}
	return s.write(to, strings.TrimSuffix(text, "\n")+"\n")
}

// print writes a result, as a line of JSON or as text.
func (s *screen) print[T any](value T, text string) error { return s.emit(s.stdout, value, text) }

// tell is print for stderr.
func (s *screen) tell[T any](value T, text string) { _ = s.emit(s.stderr, value, text) }

// note tells the user what is going on.
func (s *screen) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	s.tell(map[string]string{"note": text}, text)
}

// table aligns a row for each item below a header, whose cells are parted by tabs.
func table[T any](header string, items []T, row func(T) []string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, header)
	for _, item := range items {
		cells := row(item)
		for i := range cells {
			cells[i] = oneLine(cells[i])
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
	return text.String()
}

// capture has what jobs write to os.Stdout and os.Stderr pass through the screen, where those are terminals.
// Otherwise a progress bar would erase it, and an item could command the terminal.
func (s *screen) capture() (release func()) {
	releaseOut, releaseErr := s.divert(&os.Stdout), s.divert(&os.Stderr)
	return func() {
		releaseOut()
		releaseErr()
	}
}

func (s *screen) divert(stream **os.File) (release func()) {
	terminal := *stream
	if !isTerminal(terminal) {
		return func() {}
	}
	r, w, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	*stream = w
	var copying sync.WaitGroup
	copying.Go(func() {
		defer func() { _ = r.Close() }()
		for lines := bufio.NewReader(r); ; {
			line, err := lines.ReadString('\n')
			if line != "" {
				_ = s.write(terminal, strings.TrimRight(line, "\r\n")+"\n")
			}
			if err != nil {
				return
			}
		}
	})
	return func() {
		*stream = terminal
		_ = w.Close()
		copying.Wait()
	}
}
