package predicate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// SQL parses a condition in the grammar of Hazelcast's SqlPredicate:
//
//	condition = term {OR term}
//	term      = factor {AND factor}
//	factor    = NOT factor | "(" condition ")" | attribute [[NOT] test]
//	test      = operator value | BETWEEN value AND value | IN "(" value {"," value} ")"
//	          | (LIKE | ILIKE | REGEX) value
//
// Every value but null is a string, quoted or not, which is later converted to the attribute's type.
// An attribute alone is a test that it is true.
func SQL(condition string) Tree {
	p := sqlParser{text: condition}
	p.advance()
	tree := p.condition()
	if p.token.kind != endToken {
		p.expected("AND, OR or the end")
	}
	if p.err != nil {
		return failed(p.err)
	}
	return tree
}

var comparisons = map[string]func(attribute string, value any) Tree{
	"=": Equal, "==": Equal, "!=": NotEqual, "<>": NotEqual,
	">": Greater, ">=": GreaterOrEqual, "<": Less, "<=": LessOrEqual,
}

var patternTests = map[string]func(attribute, pattern string) Tree{"LIKE": Like, "ILIKE": ILike, "REGEX": Regex}

var keywords = []string{"AND", "OR", "NOT", "BETWEEN", "IN", "LIKE", "ILIKE", "REGEX"}

type tokenKind uint8

const (
	endToken    tokenKind = iota
	syntaxToken           // punctuation, an operator, or a keyword in upper case
	wordToken
	quotedToken
)

type token struct {
	kind       tokenKind
	text       string
	start, end int
}

// sqlParser keeps its first error, after which it sees only the end of the text.
type sqlParser struct {
	text  string
	token token
	depth int
	err   error
}

func (p *sqlParser) condition() Tree { return Or(sqlList(p, "OR", p.term)...) }

func (p *sqlParser) term() Tree { return And(sqlList(p, "AND", p.factor)...) }

func sqlList[T any](p *sqlParser, separator string, item func() T) []T {
	items := []T{item()}
	for p.accept(separator) {
		items = append(items, item())
	}
	return items
}

func (p *sqlParser) factor() Tree {
	defer func() { p.depth-- }()
	if p.depth++; p.depth > MaxDepth {
		p.fail(p.token.start, errTooDeep)
	}
	switch {
	case p.accept("NOT"):
		return Not(p.factor())
	case p.accept("("):
		inner := p.condition()
		p.require(")")
		return inner
	}
	start := p.token.start
	// A leading % asks Hazelcast not to use an index, which cannot change the result.
	attribute := strings.TrimPrefix(p.word("an attribute").text, "%")
	tree := p.test(attribute)
	if tree.err != nil {
		p.fail(start, tree.err)
	}
	return tree
}

func (p *sqlParser) test(attribute string) Tree {
	if compare := comparisons[p.token.text]; compare != nil && p.accept(p.token.text) {
		return compare(attribute, p.value())
	}
	negated := p.accept("NOT")
	var tree Tree
	switch match := patternTests[p.token.text]; {
	case match != nil && p.accept(p.token.text):
		tree = match(attribute, p.word("a pattern").text)
	case p.accept("BETWEEN"):
		from := p.value()
		p.require("AND")
		tree = Between(attribute, from, p.value())
	case p.accept("IN"):
		p.require("(")
		tree = In(attribute, sqlList(p, ",", p.value)...)
		p.require(")")
	case negated:
		p.expected("BETWEEN, IN, LIKE, ILIKE or REGEX")
	default:
		tree = Equal(attribute, "true")
	}
	if negated {
		return Not(tree)
	}
	return tree
}

func (p *sqlParser) value() any {
	value := p.word("a value")
	if value.kind == wordToken && strings.EqualFold(value.text, "null") {
		return nil
	}
	return value.text
}

func (p *sqlParser) word(what string) token {
	word := p.token
	if word.kind != wordToken && word.kind != quotedToken {
		p.expected(what)
	}
	p.advance()
	return word
}

func (p *sqlParser) accept(syntax string) bool {
	found := p.token.kind == syntaxToken && p.token.text == syntax
	if found {
		p.advance()
	}
	return found
}

func (p *sqlParser) require(syntax string) {
	if !p.accept(syntax) {
		p.expected(syntax)
	}
}

func (p *sqlParser) expected(what string) {
	found := "the end"
	if p.token.kind != endToken {
		found = fmt.Sprintf("%.40q", p.text[p.token.start:p.token.end])
	}
	p.fail(p.token.start, fmt.Errorf("expected %s, found %s", what, found))
}

func (p *sqlParser) fail(at int, cause error) {
	if p.err == nil {
		p.err = fmt.Errorf("SQL %.200q: at position %d: %w", p.text, at+1, cause)
	}
	p.token = token{start: len(p.text), end: len(p.text)}
}

const (
	sqlSpace       = " \t\r\n"
	sqlPunctuation = "(),=<>!"
)

// advance reads the next token.
func (p *sqlParser) advance() {
	rest := strings.TrimLeft(p.text[p.token.end:], sqlSpace)
	start := len(p.text) - len(rest)
	found := func(kind tokenKind, text string, width int) { p.token = token{kind, text, start, start + width} }
	switch width := strings.IndexAny(rest, sqlSpace+sqlPunctuation+"'"); {
	case rest == "":
		found(endToken, "", 0)
	case width != 0:
		if width < 0 {
			width = len(rest)
		}
		if upper := strings.ToUpper(rest[:width]); slices.Contains(keywords, upper) {
			found(syntaxToken, upper, width)
		} else {
			found(wordToken, rest[:width], width)
		}
	case rest[0] == '\'':
		if end := closingQuote(rest); end > 0 {
			found(quotedToken, strings.ReplaceAll(rest[1:end], "''", "'"), end+1)
		} else {
			p.fail(start, errors.New("the quote is never closed"))
		}
	case len(rest) > 1 && comparisons[rest[:2]] != nil:
		found(syntaxToken, rest[:2], 2)
	default:
		found(syntaxToken, rest[:1], 1)
	}
}

// closingQuote returns the index of the quote that closes the one at the start of text, or -1.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], "''") {
			i++
		} else if text[i] == '\'' {
			return i
		}
	}
	return -1
}
