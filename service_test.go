package ramjet_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/source"
)

func TestServicesAreCreatedAndDestroyedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		factory func(func(core.Context) (*atomic.Bool, error)) service.Factory[*atomic.Bool]
		want    int64
	}{
		"shared":     {service.Shared[*atomic.Bool], 1},
		"non-shared": {service.NonShared[*atomic.Bool], 2 * 4},
	} {
		for _, failure := range []error{nil, errBroken} {
			t.Run(name, func(t *testing.T) {
				var created, destroyed atomic.Int64
				f := c.factory(func(core.Context) (*atomic.Bool, error) { created.Add(1); return new(atomic.Bool), nil }).
					Destroy(func(gone *atomic.Bool) error { gone.Store(true); destroyed.Add(1); return nil })
				use := func(_ context.Context, gone *atomic.Bool, n int) (int, error) {
					if gone.Load() {
						t.Error("a service was used after it was destroyed")
					}
					return n, failure
				}
				_, err := newPipeline().ReadFrom(source.Items(expect.UpTo(1000)...)).MapUsingService(f, use).MapUsingService(f, use).Collect(t.Context())
				if !errors.Is(err, failure) {
					t.Fatal(err)
				}
				wantEqual(t, []int64{created.Load(), destroyed.Load()}, []int64{c.want, c.want})
			})
		}
	}
}

func TestServiceThatCannotBeCreated(t *testing.T) {
	f := service.Shared(func(core.Context) (int, error) { return 0, errBroken }).
		Destroy(func(int) error { t.Error("destroyed"); return nil })
	_, err := newPipeline().ReadFrom(source.Items(1)).MapUsingService(f, func(context.Context, int, int) (int, error) { return 0, nil }).Collect(t.Context())
	wantMessage(t, err, `stage "map-using-service"`, "broken")
}

func TestConcurrentCalls(t *testing.T) {
	items := expect.UpTo(1000)
	for i := range items {
		items[i] /= 3 // some are equal
	}
	for name, opts := range map[string][]service.CallOption{"ordered": nil, "unordered": {service.Unordered()}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var mu sync.Mutex
				random, inFlight, most := rand.New(rand.NewPCG(1, 1)), 0, 0
				got := collect(t, newPipeline(ramjet.Parallelism(1)).ReadFrom(source.Items(items...)).
					MapUsingService(noService, func(_ context.Context, _ struct{}, n int) (int, error) {
						mu.Lock()
						inFlight++
						most = max(most, inFlight)
						delay := time.Duration(1+random.IntN(20)) * ms
						mu.Unlock()
						time.Sleep(delay)
						mu.Lock()
						defer mu.Unlock()
						inFlight--
						return n, nil
					}, append(opts, service.Concurrency(16))...))
				wantEqual(t, slices.Sorted(slices.Values(got)), items)
				wantEqual(t, []bool{most == 16, slices.IsSorted(got)}, []bool{true, name == "ordered"})
			})
		})
	}
}

func TestBatchedCallsTakeWhatIsWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		got := collect(t, newPipeline().ReadFrom(source.Items(expect.UpTo(20_000)...)).
			MapUsingServiceBatched(noService, 100, func(_ context.Context, _ struct{}, batch []int) ([]int, error) {
				if calls.Add(1); len(batch) > 100 {
					t.Errorf("a batch of %d", len(batch))
				}
				time.Sleep(20 * ms)
				return batch, nil
			}))
		if wantEqual(t, got, expect.UpTo(20_000)); calls.Load() > 300 {
			t.Fatalf("%d calls, where 200 would do", calls.Load())
		}
	})
}

func TestBatchedCallMustAnswerEachItem(t *testing.T) {
	_, err := newPipeline().ReadFrom(source.Items(1)).
		MapUsingServiceBatched(noService, 5, func(context.Context, struct{}, []int) ([]int, error) { return nil, nil }).Collect(t.Context())
	wantMessage(t, err, "0 results for 1 items")
}

func TestTimeout(t *testing.T) {
	for _, concurrency := range []int{1, 4} {
		synctest.Test(t, func(t *testing.T) {
			letters := &bin[core.DeadLetter]{}
			got := collect(t, newPipeline().ReadFrom(source.Items(1, 60, 2)).
				MapUsingService(noService, func(ctx context.Context, _ struct{}, seconds int) (int, error) {
					select {
					case <-time.After(time.Duration(seconds) * time.Second):
					case <-ctx.Done():
					}
					return seconds, ctx.Err()
				}, service.Timeout(5*time.Second), service.Concurrency(concurrency)).Named("wait").DeadLetters(letters))
			wantEqual(t, got, []int{1, 2})
			wantEqual(t, letters.get(), []core.DeadLetter{{Stage: "wait", Item: "60", Err: context.DeadlineExceeded.Error()}})
		})
	}
}
