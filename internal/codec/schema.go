package codec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// String returns the shape's schema.
func (s *shape) String() string {
	p := printer{labels: map[*shape]int{}}
	p.shape(s)
	return p.String()
}

type printer struct {
	strings.Builder
	labels map[*shape]int
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(&p.Builder, format, args...) }

func (p *printer) shape(s *shape) {
	if label, ok := p.labels[s]; ok {
		p.printf("#%d", label)
		return
	}
	if s.recursive {
		p.labels[s] = len(p.labels) + 1
		p.printf("#%d=", p.labels[s])
	}
	switch {
	case s.name != "":
		p.printf("%s", s.name)
		return
	case s.kind == structKind:
		p.fields(s.fields)
		return
	case s.kind == pointerKind:
		p.printf("*")
	case s.kind == sliceKind:
		p.printf("[]")
	case s.kind == arrayKind:
		p.printf("[%d]", s.length)
	case s.kind == mapKind:
		p.printf("map[")
		p.shape(s.key)
		p.printf("]")
	}
	p.shape(s.elem)
}

func (p *printer) fields(fields []field) {
	p.printf("struct{")
	for i, f := range fields {
		if i > 0 {
			p.printf("; ")
		}
		p.printf("%s ", f.name)
		p.shape(f.shape)
	}
	p.printf("}")
}

var errNotASchema = errors.New("not the schema of a type")

// parseSchema is the inverse of [shape.String].
func parseSchema(schema Schema) (*shape, error) {
	p := parser{rest: string(schema)}
	s := p.shape(0)
	if p.failed || p.rest != "" {
		return nil, errNotASchema
	}
	return s, nil
}

// maxSchemaDepth is far more than a program's types need, and keeps damaged text from overflowing the stack.
const maxSchemaDepth = 2000

// A parser consumes a schema. Once it has failed, it finds nothing more.
type parser struct {
	rest     string
	labelled []*shape
	failed   bool
}

func (p *parser) require(ok bool) bool {
	if !ok {
		p.rest, p.failed = "", true
	}
	return !p.failed
}

func (p *parser) accept(token string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, token)
	return ok
}

func (p *parser) expect(token string) { p.require(p.accept(token)) }

// until consumes the text before the first of some characters, which must not be empty.
func (p *parser) until(characters string) (text string) {
	end := strings.IndexAny(p.rest, characters)
	if end < 0 {
		end = len(p.rest)
	}
	text, p.rest = p.rest[:end], p.rest[end:]
	p.require(text != "")
	return text
}

const punctuation = " ;=()[]{}"

func (p *parser) number() int {
	n, err := strconv.Atoi(p.until(punctuation))
	p.require(err == nil && n >= 0)
	return n
}

func (p *parser) shape(depth int) *shape {
	s := &shape{}
	if p.accept("#") {
		label := p.number()
		if !p.accept("=") && p.require(label >= 1 && label <= len(p.labelled)) {
			return p.labelled[label-1]
		}
		s.recursive, p.labelled = true, append(p.labelled, s)
		p.require(label == len(p.labelled))
	}
	p.require(depth < maxSchemaDepth)
	switch {
	case p.accept("*"):
		s.kind = pointerKind
	case p.accept("[]"):
		s.kind = sliceKind
	case p.accept("["):
		s.kind, s.length = arrayKind, p.number()
		p.expect("]")
	case p.accept("map["):
		s.kind, s.key = mapKind, p.shape(depth+1)
		p.expect("]")
	case p.accept("struct{"):
		s.kind, s.fields = structKind, p.fields(depth+1)
		return s
	default:
		s.name = p.name()
		return s
	}
	s.elem = p.shape(depth + 1)
	return s
}

func (p *parser) name() string {
	name := p.until(punctuation)
	if p.accept("(") {
		name += "(" + p.until(")") + ")"
		p.expect(")")
	}
	return name
}

func (p *parser) fields(depth int) (fields []field) {
	seen := map[string]bool{}
	for !p.failed && !p.accept("}") {
		if len(fields) > 0 {
			p.expect("; ")
		}
		name := p.until(punctuation)
		p.require(!seen[name] && p.accept(" "))
		seen[name] = true
		fields = append(fields, field{name: name, shape: p.shape(depth)})
	}
	return fields
}
