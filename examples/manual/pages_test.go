package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../../"

// sampled are the files that a page may quote. The tests run all of them.
var sampled = []string{"examples/manual/*.go", "examples/wordcount/main.go", "interop/connectors/manual_test.go"}

var (
	goBlock = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```")
	code    = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	symbol  = regexp.MustCompile(`[^a-z0-9 _-]`)
)

func pages(t *testing.T) []string {
	paths, err := filepath.Glob(root + "docs/*.md")
	check(t, err)
	return append(paths, root+"README.md")
}

// unindented also begins with a line break, so that only whole lines match.
func unindented(text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString("\n" + strings.TrimSpace(line))
	}
	return lines.String() + "\n"
}

func TestEveryGoSampleIsCodeThatRuns(t *testing.T) {
	var tested string
	for _, pattern := range sampled {
		tested += unindented(contents(t, root+pattern))
	}
	for _, page := range pages(t) {
		for _, block := range goBlock.FindAllStringSubmatch(contents(t, page), -1) {
			if !strings.Contains(tested, unindented(block[1])) {
				t.Errorf("%s has a sample that is in none of %v:\n%s", page, sampled, block[1])
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(contents(t, page), ""), -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !hasAnchor(contents(t, target), anchor) {
				t.Errorf("%s has a broken link: %s", page, found[0])
			}
		}
	}
}

func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(page, -1), func(found []string) bool {
		return strings.ReplaceAll(symbol.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-") == anchor
	})
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := contents(t, root+"README.md")
	for _, page := range pages(t) {
		if name := strings.TrimPrefix(page, root); name != "README.md" && !strings.Contains(readme, "("+name+")") {
			t.Errorf("README.md has no link to %s", name)
		}
	}
}
