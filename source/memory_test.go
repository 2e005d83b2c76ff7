package source_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

func TestInMemorySourcesKeepOrder(t *testing.T) {
	for _, n := range []int{0, 1, 1024, 1025, 50_000} {
		want, ch := expect.UpTo(n), make(chan int, n)
		for _, item := range want {
			ch <- item
		}
		close(ch)
		expect.Items(t, collect(t, read(source.Items(want...))), want...)
		expect.Items(t, collect(t, read(source.Seq(slices.Values(want)))), want...)
		expect.Items(t, collect(t, read(source.Channel(ch))), want...)
	}
}

func TestABlockedSeqHoldsNoItemBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := start(t, read(source.Seq(func(yield func(int) bool) {
			if yield(7) {
				time.Sleep(time.Hour)
			}
		})))
		expect.Items(t, []int{j.next(time.Millisecond)}, 7)
		expect.NoError(t, <-j.ended)
	})
}

func TestSeqIsHeldBackByTheJobAndStopsWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var yielded atomic.Int64
		returned := false
		j := start(t, read(source.Seq(func(yield func(int64) bool) {
			for yield(yielded.Add(1)) {
			}
			returned = true
		})))
		synctest.Wait()
		if n := yielded.Load(); n > 20_000 {
			t.Errorf("the sequence is %d items ahead of a stalled job", n)
		}
		if j.stop(); !returned {
			t.Error("the sequence outlived the job")
		}
	})
}

func TestAPanicInASeqFailsTheJob(t *testing.T) {
	expect.Error(t, failure(t, read(source.Seq(func(func(int) bool) { panic("no more") }))), "seq", "no more")
}

func TestChannelPassesEachItemOnAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ch := make(chan int)
		j := start(t, read(source.Channel(ch)))
		for i := range 3 {
			time.Sleep(time.Hour)
			ch <- i
			expect.Items(t, []int{j.next(time.Microsecond)}, i)
		}
		j.stop()
	})
}
