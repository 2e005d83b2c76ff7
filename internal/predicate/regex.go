package predicate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// compileRegex compiles a Java regular expression that must match a whole string.
func compileRegex(source string) (*pattern, error) {
	expression, err := translateRegex(source)
	if err != nil {
		return nil, err
	}
	// Compiled bare first, since the anchoring group would balance a stray ")(".
	if _, err := regexp.Compile(expression); err != nil {
		return nil, err
	}
	whole, err := regexp.Compile(`\A(?:` + expression + `)\z`)
	if err != nil {
		return nil, err
	}
	return &pattern{source: source, matches: whole.MatchString}, nil
}

// javaOnly names what Go's regexp lacks, or would take to mean something else.
var javaOnly = []struct {
	start *regexp.Regexp
	name  string
}{
	{regexp.MustCompile(`^\(\?<?[=!]`), "look-around"},
	{regexp.MustCompile(`^\(\?>`), "an atomic group"},
	{regexp.MustCompile(`^([*+?]|\{\d+,?\d*\})\+`), "a possessive quantifier"},
	{regexp.MustCompile(`^\(\?[ims-]*[duxU]`), "a flag other than i, m and s"},
}

var (
	flagGroup     = regexp.MustCompile(`^\(\?([ims]*)(?:-([ims]*))?([:)])`)
	numericEscape = regexp.MustCompile(`^\\(?:u([0-9a-fA-F]{4})|0([0-3][0-7]{2}|[0-7]{1,2}))`)
	namedClass    = regexp.MustCompile(`^\\([pP])\{(\w+)\}`)
)

// spaceClasses are Java's classes of white space, which hold more than Go's.
var spaceClasses = map[byte]string{
	's': `\t-\r `,
	'S': `\x00-\x08\x0e-\x1f\x21-\x{10ffff}`,
	'h': `\t \xa0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}`,
	'v': `\n-\r\x85\x{2028}\x{2029}`,
}

var posixClasses = map[string]bool{
	"Lower": true, "Upper": true, "ASCII": true, "Alpha": true, "Digit": true, "Alnum": true, "Punct": true,
	"Graph": true, "Print": true, "Blank": true, "Cntrl": true, "XDigit": true, "Space": true,
}

// regexTranslator rewrites Java's syntax as Go's, one construct at a time.
type regexTranslator struct {
	inClass bool
	dotAll  []bool // whether a dot matches a line's end, for each open group
}

func translateRegex(source string) (string, error) {
	t := regexTranslator{dotAll: []bool{false}}
	var out strings.Builder
	for at := 0; at < len(source); {
		translated, width, err := t.next(source[at:])
		if err != nil {
			return "", fmt.Errorf("at position %d, %w", at+1, err)
		}
		out.WriteString(translated)
		at += width
	}
	return out.String(), nil
}

func unsupported(feature string) error {
	return errors.New(feature + " is Java syntax that Go's regexp does not support")
}

// next translates the construct that rest starts with, and returns its width in rest.
func (t *regexTranslator) next(rest string) (string, int, error) {
	switch {
	case rest[0] == '\\' && len(rest) > 1:
		return t.escape(rest)
	case t.inClass && (rest[0] == '[' || strings.HasPrefix(rest, "&&")):
		return "", 0, unsupported("a union or intersection of character classes")
	case t.inClass:
		t.inClass = rest[0] != ']'
		return rest[:1], 1, nil
	}
	for _, feature := range javaOnly {
		if feature.start.MatchString(rest) {
			return "", 0, unsupported(feature.name)
		}
	}
	switch innermost := len(t.dotAll) - 1; rest[0] {
	case '[':
		t.inClass = true
		members := strings.TrimPrefix(strings.TrimPrefix(rest[1:], "^"), "]") // a leading ] is a member
		width := len(rest) - len(members)
		return rest[:width], width, nil
	case '(':
		return t.group(rest)
	case ')':
		t.dotAll = t.dotAll[:max(innermost, 1)]
	case '.':
		if !t.dotAll[innermost] {
			return `[^\n\r\x85\x{2028}\x{2029}]`, 1, nil
		}
	}
	return rest[:1], 1, nil
}

func (t *regexTranslator) group(rest string) (string, int, error) {
	opening, dotAll := "(", t.dotAll[len(t.dotAll)-1]
	if flags := flagGroup.FindStringSubmatch(rest); flags != nil {
		opening = flags[0]
		dotAll = (dotAll || strings.Contains(flags[1], "s")) && !strings.Contains(flags[2], "s")
		if flags[3] == ")" {
			t.dotAll = t.dotAll[:len(t.dotAll)-1]
		}
	}
	t.dotAll = append(t.dotAll, dotAll)
	return opening, len(opening), nil
}

func (t *regexTranslator) escape(rest string) (string, int, error) {
	if number := numericEscape.FindStringSubmatch(rest); number != nil {
		if number[1] == "" {
			return fmt.Sprintf(`\%03s`, number[2]), len(number[0]), nil
		}
		if code := strings.ToLower(number[1]); "d800" <= code && code <= "dfff" {
			return "", 0, unsupported("a surrogate escape")
		}
		return `\x{` + number[1] + `}`, len(number[0]), nil
	}
	if class := namedClass.FindStringSubmatch(rest); class != nil && posixClasses[class[2]] {
		name := strings.ToLower(class[2])
		if class[1] == "P" {
			name = "^" + name
		}
		return t.class("[:" + name + ":]"), len(class[0]), nil
	}
	switch c := rest[1]; {
	case spaceClasses[c] != "":
		return t.class(spaceClasses[c]), 2, nil
	case c == 'Q':
		quoted, after, _ := strings.Cut(rest[2:], `\E`)
		return strings.ReplaceAll(regexp.QuoteMeta(quoted), "-", `\-`), len(rest) - len(after), nil
	case c == 'k', '1' <= c && c <= '9':
		return "", 0, unsupported("a back-reference")
	case strings.IndexByte("ceGHNRVXZ", c) >= 0:
		return "", 0, unsupported(rest[:2])
	case c == 'p', c == 'P', c == 'x':
		// The braces are taken along, so that they do not look like a quantifier's.
		if end := strings.IndexByte(rest, '}'); end > 0 && rest[2] == '{' {
			return rest[:end+1], end + 1, nil
		}
	}
	return rest[:2], 2, nil
}

func (t *regexTranslator) class(members string) string {
	if t.inClass {
		return members
	}
	return "[" + members + "]"
}
