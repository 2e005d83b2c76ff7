//go:build interop

package clients

import (
	"bufio"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// compare has a program ask a real member and Ramjet the same questions. Ramjet's answers must be the same, but for the differences.
func compare(t *testing.T, c *cluster, program string, differences map[string]string) {
	dir := t.TempDir()
	run(t, java(t, program, c.address(), dir))
	lines := func(name string) []string {
		return strings.Split(strings.TrimSpace(string(ok(os.ReadFile(filepath.Join(dir, name))))), "\n")
	}
	theirs, ours := lines("real"), lines("ramjet")
	if len(ours) != len(theirs) {
		t.Fatalf("there are %d answers, and the real member gave %d", len(ours), len(theirs))
	}
	for i, line := range theirs {
		question, answer, _ := strings.Cut(line, "\t")
		if want := cmp.Or(differences[question], answer); ours[i] != question+"\t"+want {
			t.Errorf("%s\nwant %s", ours[i], want)
		} else if differences[question] == answer {
			t.Errorf("%s is no difference", question)
		} else if strings.HasPrefix(answer, "throws") && !strings.HasSuffix(question, "past the end") && !strings.HasPrefix(question, "wrong") {
			t.Errorf("the script is at fault: %s", line)
		}
	}
}

func TestJava(t *testing.T) {
	t.Parallel()
	c := startCluster(t, nil)
	compare(t, c, "peers.ServerScript", map[string]string{
		"a lambda": "throws HazelcastSerializationException",
		// A real member gives no item when one is removed by its index, and reports the removal of one that it does not have.
		"item events": "[a added, a added, a removed, a removed, b added, b removed, c added, c removed, " +
			"d added, d removed, e added, e removed, f added, f removed, g added, g removed]",
		"an entry processor": "throws UnsupportedOperationException",
		"a queue":            "throws UnsupportedOperationException",
		"setTtl and clear":   "[d UPDATED 1 1, d REMOVED 1 null, d ADDED null 2]",
	})
	c.checkJournals(t)
}

func TestJCache(t *testing.T) {
	t.Parallel()
	compare(t, startCluster(t, nil), filepath.Join("testdata", "Caches.java"), map[string]string{
		"an expiry policy": "throws UnsupportedOperationException",
	})
}

func TestJavaClientOutlivesEveryMember(t *testing.T) {
	t.Parallel()
	c := startCluster(t, nil)
	cmd := java(t, "peers.ServerChurn", c.address())
	in, out := ok(cmd.StdinPipe()), bufio.NewScanner(ok(cmd.StdoutPipe()))
	cmd.Stderr = t.Output()
	must(t, cmd.Start())
	if out.Scan(); out.Text() != "ready" {
		t.Fatalf("got %q", out.Text())
	}
	for _, old := range c.members[:3] {
		c.join(t)
		time.Sleep(time.Second)
		must(t, old.Close())
	}
	must(t, in.Close())
	if out.Scan(); out.Text() != "right" {
		t.Errorf("got %q", out.Text())
	}
	must(t, cmd.Wait())
}

func TestJavaClientWithATokenThatOnlyReads(t *testing.T) {
	t.Parallel()
	c := startCluster(t, nil)
	must(t, c.members[0].Grid().Map[int64, string]("orders-notes").Set(t.Context(), 1, "kept"))
	cmd := java(t, filepath.Join("testdata", "Auditor.java"), c.address())
	cmd.Stderr = t.Output()
	const want = `java.security.AccessControlException: Map.Set: permission denied: "auditor" lacks "map:orders-notes:write"` + "\nkept\n"
	if got, err := cmd.Output(); err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
