package text

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// NewWriter returns a writer that takes whole lines of UTF-8 and writes them to w in the
// charset. If the charset lacks one of a call's characters, it writes nothing and fails.
func (c *Charset) NewWriter(w io.Writer) io.Writer {
	if c.isUTF8() {
		return w
	}
	e := &encodingWriter{to: w, charset: c.name}
	e.encoder = transform.NewWriter(&e.encoded, c.encoding.NewEncoder())
	return e
}

type encodingWriter struct {
	to      io.Writer
	charset string
	encoder io.Writer // writes to encoded
	encoded bytes.Buffer
}

func (e *encodingWriter) Write(lines []byte) (int, error) {
	e.encoded.Reset()
	if n, err := e.encoder.Write(lines); err != nil {
		lacking, _ := utf8.DecodeRune(lines[n:])
		return 0, fmt.Errorf("the charset %s has no character %#U", e.charset, lacking)
	}
	if _, err := e.encoded.WriteTo(e.to); err != nil {
		return 0, err
	}
	return len(lines), nil
}
