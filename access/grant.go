package access

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A grant has a pattern for each part of the permissions that it gives. The empty grant gives all.
type grant []pattern

// A pattern is the texts between wildcards.
type pattern []string

func parseGrant(text string) (grant, error) {
	if text == "*" {
		return grant{}, nil
	}
	parts := strings.Split(text, ":")
	if err := checkGrant(parts); err != nil {
		return nil, fmt.Errorf("the permission %q %w", text, err)
	}
	g := make(grant, len(parts))
	for i, part := range parts {
		for literal := range strings.SplitSeq(part, "*") {
			g[i] = append(g[i], unescape(literal))
		}
	}
	return g, nil
}

func checkGrant(parts []string) error {
	for _, part := range parts {
		if part == "" || part != strings.TrimSpace(part) {
			return errors.New("has a part that is empty, or has space around it")
		}
	}
	if k, builtIn := kindOf(parts[0]); builtIn {
		return k.check(parts[1:])
	}
	if len(parts) == 1 {
		return nil
	}
	if strings.Contains(parts[0], "*") {
		return errors.New(`has a wildcard for its kind; name each kind, or grant "*"`)
	}
	for _, k := range kinds {
		if oneSlipApart(strings.ToLower(parts[0]), k.word) {
			return fmt.Errorf("seems misspelt: the kind is %q", k.word)
		}
	}
	return nil
}

// check returns the mistake in the parts of a grant that follow its kind.
func (k kind) check(parts []string) error {
	form := string(k.permission("NAME", "ACTION"))
	if len(parts) != strings.Count(form, ":") {
		return fmt.Errorf("is not of the form %s; a colon in a name is written %%3A", form)
	}
	if action := parts[len(parts)-1]; k.actions != nil && action != "*" && !slices.Contains(k.actions, Action(action)) {
		return fmt.Errorf("has the action %q, and those of a %s are %q", action, k.word, k.actions)
	}
	return nil
}

// oneSlipApart reports whether words differ at most by a letter that is added, dropped, changed or swapped with the next.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= 1
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
	return swapped || a[1:] == b || a == b[1:] || a[1:] == b[1:]
}

// gives matches part by part. A wildcard thus never spans a colon, nor stands for the kind of a built-in permission.
func (g grant) gives(p Permission) bool {
	rest, more := string(p), true
	for _, want := range g {
		if !more {
			return false
		}
		var part string
		if part, rest, more = strings.Cut(rest, ":"); !want.matches(unescape(part)) {
			return false
		}
	}
	return len(g) == 0 || !more
}

func (g grant) reachesGrid() bool {
	return len(g) == 0 || len(g) > 1 && slices.Contains([]string{maps.word, caches.word, lists.word, replicatedMaps.word}, g[0][0])
}

func (p pattern) matches(text string) bool {
	if len(p) == 1 {
		return text == p[0]
	}
	text, found := strings.CutPrefix(text, p[0])
	for i := 1; found && i < len(p)-1; i++ {
		_, text, found = strings.Cut(text, p[i])
	}
	return found && strings.HasSuffix(text, p[len(p)-1])
}
