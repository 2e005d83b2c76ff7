package source

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
)

const (
	auditEvery = time.Second
	// mostDoubts is how many rounds in a row a member may miss what another sees.
	mostDoubts = int(patience / auditEvery)
	// sampleRounds is how long samples are kept, which is long enough for doubts to add up.
	sampleRounds = 2 * mostDoubts
	// mostSamples is how many files a member samples: half of them the newest, and half at random.
	mostSamples = 32
)

// An audit checks that the members see the same files in a watched directory, which only the first of them reads.
//
// Listings of a directory that is changing differ even if it is shared. So each member takes samples of its files,
// and shows them to the others for as long as it still has them itself. What stays there must turn up for all.
type audit struct {
	processor core.Context
	dir       watchedDir
	// ended is closed by the reader at the end of the source, and over once all members know of that.
	ended, over chan struct{}

	samples []sample
	age     int
	doubts  map[doubt]int // for how many rounds in a row
}

// A sample is a file and the text that it has had. It stays true as the file grows.
type sample struct {
	Name     string
	Bookmark bookmark
}

// A doubt is a sample of another member's that this one does not have.
type doubt struct {
	member   int
	name     string
	tailHash uint64
}

// An auditReport is what a member shows the others in a round.
type auditReport struct {
	Member  string
	Samples []sample
	Ended   bool
}

func startAudit(processor core.Context, dir watchedDir) *audit {
	a := &audit{processor: processor, dir: dir, ended: make(chan struct{}), over: make(chan struct{})}
	processor.Go(a.run)
	return a
}

func (a *audit) run(ctx context.Context) error {
	for ended := false; ; {
		if err := a.refresh(); err != nil {
			return err
		}
		reports, err := a.processor.Gather(ctx, auditReport{memberLabel(a.processor), a.samples, ended})
		if err != nil {
			return err
		}
		if reports[0].Ended {
			close(a.over)
			return nil
		}
		if err := a.compare(reports); err != nil {
			return err
		}
		select {
		case <-time.After(auditEvery):
		case <-a.ended:
			ended = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// refresh drops the samples that are no longer true, and takes new ones when it is time.
func (a *audit) refresh() error {
	a.samples = slices.DeleteFunc(a.samples, func(s sample) bool { return !a.has(s) })
	if a.age++; len(a.samples) > 0 && a.age <= sampleRounds {
		return nil
	}
	l, err := a.dir.list()
	files := slices.DeleteFunc(l.files, func(s sighting) bool { return !s.matches })
	if len(files) > mostSamples {
		slices.SortFunc(files, func(a, b sighting) int { return b.modified.Compare(a.modified) })
		older := files[mostSamples/2:]
		rand.Shuffle(len(older), func(i, j int) { older[i], older[j] = older[j], older[i] })
		files = files[:mostSamples]
	}
	a.samples, a.age = nil, 0
	for _, s := range files {
		if file, err := openShared(a.dir.path(s.name)); err == nil {
			if end, err := bookmarkAt(file, s.size); err == nil {
				a.samples = append(a.samples, sample{s.name, end})
			}
			_ = file.Close() // it was only read
		}
	}
	return err
}

func (a *audit) has(s sample) bool {
	file, err := openShared(a.dir.path(s.Name))
	if err != nil {
		return false
	}
	has, _ := s.Bookmark.isIn(file)
	return file.Close() == nil && has
}

func (a *audit) compare(reports []auditReport) error {
	doubts := map[doubt]int{}
	for member, report := range reports {
		for _, s := range report.Samples {
			if member == a.processor.MemberIndex || a.has(s) {
				continue
			}
			d := doubt{member, s.Name, s.Bookmark.TailHash}
			if doubts[d] = a.doubts[d] + 1; doubts[d] > mostDoubts {
				return notShared(fmt.Errorf("member %s does not see in %s what member %s sees there",
					memberLabel(a.processor), a.dir.path(s.Name), report.Member))
			}
		}
	}
	a.doubts = doubts
	return nil
}

// end tells the other members that the reader has come to the end, and reports whether they all know. It does not wait.
func (a *audit) end() bool {
	if !isClosed(a.ended) {
		close(a.ended)
	}
	return isClosed(a.over)
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// An auditor is the processor of a member that does not read the directory. It ends when the reader does.
type auditor[T any] struct {
	ctx   core.Context
	dir   watchedDir
	audit *audit // nil before the first fill
}

func (a *auditor[T]) Fill(_ context.Context, out *core.Outbox[T]) (done bool, err error) {
	if a.audit == nil {
		a.audit = startAudit(a.ctx, a.dir)
		out.Open()
	}
	return isClosed(a.audit.over), nil
}

func (a *auditor[T]) Save(*core.StateWriter) error { return nil }

// Restore passes over the reader's state, which every processor is offered.
func (a *auditor[T]) Restore(r *core.StateReader) error {
	_, err := r.All[[]memberState[savedWatcher]](watcherStateName)
	return err
}

func (a *auditor[T]) Close() error { return nil }
