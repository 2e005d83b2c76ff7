package source_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/source"
)

// A logWriter writes and rotates a.log, and is the model of what a watcher must emit.
type logWriter struct {
	logDir
	lines       []string
	unwritten   string // the rest of the last line
	generations int
}

func (w *logWriter) finishLine() {
	w.append("a.log", w.unwritten)
	w.unwritten = ""
}

// writeLine leaves the last held bytes of the line for later.
func (w *logWriter) writeLine(padding, held int) {
	line := fmt.Sprint(len(w.lines), strings.Repeat("é", padding))
	text := w.unwritten + line + "\n"
	w.append("a.log", text[:len(text)-held])
	w.lines, w.unwritten = append(w.lines, line), text[len(text)-held:]
}

// shift makes room for a.log.1.
func (w *logWriter) shift() {
	for n := w.generations; n > 0; n-- {
		w.rename(fmt.Sprint("a.log.", n), fmt.Sprint("a.log.", n+1))
	}
	w.generations++
}

func TestRandomWritesRotationsAndRestarts(t *testing.T) {
	t.Parallel()
	steps := rapid.SliceOfN(rapid.SampledFrom([]string{
		"line", "line", "line", "long line", "half line",
		"rename", "copy", "save by rename", "save in place",
		"catch up", "restart", "suspend or resume",
	}), 30, 60)
	for seed := range 30 {
		glob := []string{"*.log", "*.log*"}[seed%2]
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			d := newLogDir(t, tree{"a.log": ""})
			w, log, down := watchLogs(d, source.FileWatcher(d.path).Glob(glob)), &logWriter{logDir: d}, false
			script := steps.Example(seed)
			t.Log(glob, strings.Join(script, ", "))
			for _, step := range script {
				switch step {
				case "line":
					log.writeLine(0, 0)
				case "long line":
					log.writeLine(700, 0)
				case "half line":
					log.writeLine(1, 2)
				case "rename":
					log.shift()
					d.rename("a.log", "a.log.1")
					d.append("a.log.1", log.unwritten)
					log.unwritten = ""
					d.write("a.log", "")
				case "copy":
					log.finishLine()
					log.shift()
					text := d.read("a.log")
					d.append("a.log.1", text[:len(text)/2])
					d.append("a.log.1", text[len(text)/2:])
					d.write("a.log", "")
				case "save by rename":
					d.copy("a.log", "tmp")
					d.rename("tmp", "a.log")
				case "save in place":
					d.copy("a.log", "a.log")
				case "catch up":
					if !down {
						w.catchUp()
					}
				case "restart":
					if !down {
						w.job.restart()
					}
				case "suspend or resume":
					if down = !down; down {
						w.job.suspend()
					} else {
						w.job.resume()
					}
				}
			}
			if log.finishLine(); down {
				w.job.resume()
			}
			w.expect(log.lines...)
		})
	}
}
