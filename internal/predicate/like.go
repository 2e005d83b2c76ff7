package predicate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// pattern is a compiled Like, ILike or Regex. Any number of goroutines may use it.
type pattern struct {
	source  string
	prefix  string // what every match starts with
	matches func(text string) bool
}

// compileLike compiles an SQL pattern. A backslash makes a following % or _ literal, and is otherwise itself.
func compileLike(source string, ignoreCase bool) (*pattern, error) {
	if !utf8.ValidString(source) {
		return nil, errors.New("it is not UTF-8")
	}
	texts, wildcards := splitLike(source)
	if !ignoreCase && !strings.Contains(wildcards, "_") {
		return &pattern{source: source, prefix: texts[0], matches: inOrder(texts)}, nil
	}
	compiled, flags := &pattern{source: source}, "si"
	if !ignoreCase {
		compiled.prefix, flags = texts[0], "s"
	}
	var expression strings.Builder
	for i, wildcard := range []byte(wildcards) {
		expression.WriteString(regexp.QuoteMeta(texts[i]) + ".")
		if wildcard == '%' {
			expression.WriteByte('*')
		}
	}
	expression.WriteString(regexp.QuoteMeta(texts[len(wildcards)]))
	whole, err := regexp.Compile(fmt.Sprintf(`(?%s)\A%s\z`, flags, &expression))
	if err != nil {
		return nil, err
	}
	compiled.matches = whole.MatchString
	return compiled, nil
}

// splitLike returns a pattern's wildcards and the literal texts around them, which are one more.
func splitLike(source string) (texts []string, wildcards string) {
	var text, found []byte
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case strings.HasPrefix(source[i:], `\%`), strings.HasPrefix(source[i:], `\_`):
			i++
			text = append(text, source[i])
		case c == '%', c == '_':
			texts, text, found = append(texts, string(text)), text[:0], append(found, c)
		default:
			text = append(text, c)
		}
	}
	return append(texts, string(text)), string(found)
}

// inOrder matches a text that is the given pieces with anything between them.
func inOrder(pieces []string) func(string) bool {
	if len(pieces) == 1 {
		return func(text string) bool { return text == pieces[0] }
	}
	first, middle, last := pieces[0], pieces[1:len(pieces)-1], pieces[len(pieces)-1]
	return func(text string) bool {
		text, found := strings.CutPrefix(text, first)
		for i := 0; found && i < len(middle); i++ {
			_, text, found = strings.Cut(text, middle[i])
		}
		return found && strings.HasSuffix(text, last)
	}
}
