package crashtest

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	kills = flag.Int("kills", 12, "how often to kill the child")
	seed  = flag.Uint64("seed", 1, "the seed of the input and of the moments of the kills")
)

const childVariable = "RAMJET_CRASH_TEST_CHILD"

func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(childVariable) {
	case "":
		os.Exit(m.Run())
	case gridChild:
		err = runGridChild(os.Args[1])
	default:
		err = runChild(os.Args[1], os.Args[2])
	}
	if err != nil {
		log.Fatal(err)
	}
}

// TestKilledJobGivesTheSameOutput feeds a job a piece of its input before each kill. A
// third of the kills wait for a commit, and the last few come as the input ends.
func TestKilledJobGivesTheSameOutput(t *testing.T) {
	const killsAtEnd = 4
	random := rand.New(rand.NewPCG(*seed, 0))
	files := generate(random, 400**kills)

	calm := newSite(t, files)
	calm.write(1)
	calm.finish()
	want := calm.output()

	stormy, pieces, landed := newSite(t, files), *kills-killsAtEnd, map[string]int{}
	for piece := 1; piece <= pieces; piece++ {
		stormy.write((float64(piece) - .5) / float64(pieces)) // while it is down
		c := stormy.start(1 + random.IntN(4))
		pause := time.Duration(random.IntN(250_000)) * time.Microsecond
		atCommit := piece%3 == 0
		if time.Sleep(pause / 2); atCommit {
			c.awaitStart() // so that the wait for a commit does not include a slow start
		}
		stormy.write(float64(piece) / float64(pieces))
		if atCommit {
			landed[c.killAfter(saysCommit, pause%(2*time.Millisecond))]++
		} else {
			landed[c.killAfter("", pause/2)]++
		}
	}
	c := stormy.start(3)
	stormy.endInput(c)
	for i := range killsAtEnd { // ever later, from the last windows to the final commit
		landed[c.killAfter(saysEnd, time.Duration(i*random.IntN(15_000))*time.Microsecond)]++
		c = stormy.startAndEndInput(1 + random.IntN(4))
	}
	c.awaitSuccess()

	t.Logf("kills at random: %d, during a commit: %d, at the end of input: %d; the child had ended first: %d",
		landed[""], landed[saysCommit], landed[saysEnd], landed[tooLate])
	if landed[saysCommit] == 0 || landed[saysEnd] == 0 {
		t.Error("no kill came during a commit, or none at the end")
	}
	got := stormy.output()
	for _, name := range []string{"lines", "bad", "late", "sliding", "sessions", "totals", "join", "process"} {
		if t.Logf("%s: %d lines", name, len(want[name])); len(want[name]) == 0 || !slices.Equal(got[name], want[name]) {
			t.Errorf("%s: got %d lines, want %d; %s", name, len(got[name]), len(want[name]), firstDifference(got[name], want[name]))
		}
	}
}

func firstDifference(got, want []string) string {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	return fmt.Sprintf("got %q where %q belongs", got[at:min(at+1, len(got))], want[at:min(at+1, len(want))])
}

// generate returns two logs with disorder, late lines and bad lines. No instant is in both, so their interleaving cannot show.
func generate(random *rand.Rand, linesEach int) map[string][]byte {
	files := map[string][]byte{}
	for parity, kind := range []string{"order", "payment"} {
		for i := range linesEach {
			millis := 2*(5*i-random.IntN(20)) + parity
			if random.IntN(40) == 0 {
				millis -= 2 * random.IntN(200)
			}
			line := fmt.Sprintln(kind, fmt.Sprint("k", random.IntN(40)), millis, random.IntN(1000))
			if random.IntN(200) == 0 {
				line = fmt.Sprintln("garbled", kind, "line", i)
			}
			files[kind+".log"] = append(files[kind+".log"], line...)
		}
	}
	return files
}

// A site is one job's directories.
type site struct {
	*testing.T
	dir     string
	files   map[string][]byte
	written map[string]int
}

func newSite(t *testing.T, files map[string][]byte) *site {
	s := &site{t, t.TempDir(), files, map[string]int{}}
	check(s.T, os.Mkdir(filepath.Join(s.dir, "in"), 0o700))
	return s
}

// write appends to the input, up to a fraction of it. That is usually in the middle of a line.
func (s *site) write(fraction float64) {
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		file, err := os.OpenFile(filepath.Join(s.dir, "in", name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
		check(s.T, err)
		end := int(fraction * float64(len(s.files[name])))
		_, err = file.Write(s.files[name][s.written[name]:end])
		check(s.T, err)
		check(s.T, file.Close())
		s.written[name] = end
	}
}

// endInput deletes the watched directory, once all its lines have been committed.
func (s *site) endInput(c *child) {
	c.awaitStart()
	lines := 0
	for _, text := range s.files {
		lines += bytes.Count(text, []byte("\n"))
	}
	for len(s.output()["lines"]) < lines {
		select {
		case <-c.ended:
			s.Fatalf("the child has ended early: %v\n%s", c.err, &c.stderr)
		case <-time.After(20 * time.Millisecond):
		}
	}
	check(s.T, os.RemoveAll(filepath.Join(s.dir, "in")))
}

// startAndEndInput deletes the directory once more. A watcher that does not find it at its start takes that for a fault.
func (s *site) startAndEndInput(parallelism int) *child {
	check(s.T, os.Mkdir(filepath.Join(s.dir, "in"), 0o700))
	c := s.start(parallelism)
	c.awaitStart()
	check(s.T, os.Remove(filepath.Join(s.dir, "in")))
	return c
}

func (s *site) finish() {
	c := s.start(2)
	s.endInput(c)
	c.awaitSuccess()
}

// output returns the sorted lines of each sink.
func (s *site) output() map[string][]string {
	paths, err := filepath.Glob(filepath.Join(s.dir, "out", "*", "*.txt"))
	check(s.T, err)
	lines := map[string][]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check(s.T, err)
		name := filepath.Base(filepath.Dir(path))
		lines[name] = slices.AppendSeq(lines[name], strings.Lines(string(text)))
	}
	for _, each := range lines {
		slices.Sort(each)
	}
	return lines
}

type child struct {
	*site
	process *os.Process
	says    map[string]chan struct{} // each is rung when the child says its key
	ended   chan struct{}
	err     error
	stderr  bytes.Buffer
}

func (s *site) start(parallelism int) *child {
	c := &child{site: s, says: map[string]chan struct{}{saysCommit: make(chan struct{}), saysStarted: make(chan struct{}, 1), saysEnd: make(chan struct{}, 1)}, ended: make(chan struct{})}
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	self, err := os.Executable()
	check(s.T, err)
	cmd := exec.CommandContext(ctx, self, s.dir, strconv.Itoa(parallelism))
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"=1"), &c.stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) } // a child that hangs shows where
	stdout, err := cmd.StdoutPipe()
	check(s.T, err)
	check(s.T, cmd.Start())
	c.process = cmd.Process
	go func() {
		defer cancel()
		defer close(c.ended)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			select {
			case c.says[lines.Text()] <- struct{}{}:
			default:
			}
		}
		c.err = cmd.Wait()
	}()
	s.Cleanup(func() { <-c.ended })
	return c
}

const tooLate = "too late"

// killAfter sends SIGKILL a while after the child has said cue, and returns the cue. If the child
// has nothing to commit, or no cue is given, the kill is at random; and the child may end first.
func (c *child) killAfter(cue string, delay time.Duration) (landed string) {
	patience := map[string]time.Duration{saysCommit: 10 * time.Second, saysEnd: time.Minute}[cue]
	select {
	case <-c.says[cue]:
		landed = cue
	case <-time.After(patience):
	case <-c.ended:
	}
	time.Sleep(delay)
	_ = c.process.Kill() // fails only if it has ended
	<-c.ended
	if c.stderr.Len() > 0 {
		c.Fatalf("the child has failed: %v\n%s", c.err, &c.stderr)
	}
	if c.err == nil {
		return tooLate
	}
	return landed
}

func (c *child) awaitStart() {
	select {
	case <-c.says[saysStarted]:
	case <-c.ended:
	}
}

func (c *child) awaitSuccess() {
	if <-c.ended; c.err != nil {
		c.Fatalf("the child has failed: %v\n%s", c.err, &c.stderr)
	}
}
