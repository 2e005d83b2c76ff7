// Package text turns bytes into lines, and text into the bytes of a charset.
//
// Lines are found in the raw bytes and decoded afterwards. So in every charset
// a line has a byte offset from which reading can resume, and a line that is
// not valid can be set aside exactly as it was.
package text

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Charset is a way to write text as bytes.
type Charset struct {
	name     string
	encoding encoding.Encoding
	// These are one code unit each.
	lf, cr, quote []byte
}

// UTF8 is the default charset.
var UTF8 = newCharset("UTF-8", unicode.UTF8)

// LookupCharset returns the charset with an IANA name or alias, in any case.
func LookupCharset(name string) (*Charset, error) {
	enc, err := ianaindex.IANA.Encoding(name)
	if err != nil || enc == nil {
		return nil, fmt.Errorf("the charset %q is unknown or unsupported; use an IANA name such as UTF-8, UTF-16LE or windows-1252", name)
	}
	return newCharset(name, enc), nil
}

func newCharset(name string, enc encoding.Encoding) *Charset {
	c := &Charset{name: name, encoding: enc}
	c.lf, c.cr, c.quote = c.encodeLine([]byte("\n")), c.encodeLine([]byte("\r")), c.encodeLine([]byte(`"`))
	return c
}

func (c *Charset) isUTF8() bool { return c.encoding == unicode.UTF8 }

// unit is the size in bytes of a code unit, and so of a line terminator.
func (c *Charset) unit() int { return len(c.lf) }

// ascii returns the code unit with which data starts if that is an ASCII character, and else some other byte.
func (c *Charset) ascii(data []byte) byte {
	switch {
	case c.unit() == 1:
		return data[0]
	case c.lf[0] == 0 && data[0] == 0:
		return data[1]
	case c.lf[1] == 0 && data[1] == 0:
		return data[0]
	}
	return utf8.RuneSelf
}

// NewDecoder returns all of a text as UTF-8, without its byte-order mark. Bytes that are
// not valid come through as they are if the text is UTF-8, and as U+FFFD if it is not.
func (c *Charset) NewDecoder(r io.Reader) io.Reader {
	var decoder transform.Transformer = transform.Nop
	if !c.isUTF8() {
		decoder = c.encoding.NewDecoder()
	}
	return transform.NewReader(r, unicode.BOMOverride(decoder))
}

// lineEncoding is the encoding for a piece from within a text, where there is no byte-order mark.
func (c *Charset) lineEncoding() encoding.Encoding {
	if c.encoding == unicode.UTF16(unicode.BigEndian, unicode.UseBOM) {
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return c.encoding
}

// encodeLine returns nil if the charset cannot express the line.
func (c *Charset) encodeLine(line []byte) []byte {
	raw, _ := c.lineEncoding().NewEncoder().Bytes(line)
	return raw
}

// index returns where the first whole code unit equal to unit is in data[from:], or len(data).
func index(data []byte, from int, unit []byte) int {
	if len(unit) == 1 {
		if i := bytes.IndexByte(data[from:], unit[0]); i >= 0 {
			return from + i
		}
		return len(data)
	}
	for ; from+1 < len(data); from += 2 {
		if data[from] == unit[0] && data[from+1] == unit[1] {
			return from
		}
	}
	return len(data)
}

// A byteOrderMark at the start of a text overrides the charset that was asked for.
type byteOrderMark struct {
	bytes   string
	charset *Charset
}

const longestMark = 3

var byteOrderMarks = []byteOrderMark{
	{"\xef\xbb\xbf", UTF8},
	{"\xff\xfe", newCharset("UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM))},
	{"\xfe\xff", newCharset("UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM))},
}

// markOf returns the mark with which a text starts, or an empty one for c.
// It is not certain while more bytes could still make head a mark.
func (c *Charset) markOf(head []byte) (_ byteOrderMark, certain bool) {
	start, certain := string(head[:min(len(head), longestMark)]), true
	for _, mark := range byteOrderMarks {
		if strings.HasPrefix(start, mark.bytes) {
			return mark, true
		}
		certain = certain && !strings.HasPrefix(mark.bytes, start)
	}
	return byteOrderMark{charset: c}, certain
}
