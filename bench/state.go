package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/bench/internal/checksum"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/source"
)

// The state workload feeds ever new keys to stages that must forget the old ones.
// It shows that their memory is bounded, and that an item's cost depends little on how many keys are live.
const (
	stateWorkload        = "state"
	smallState           = million
	largeState           = 10 * million
	maxHeapGrowthPercent = 10
	maxCostRatio         = 3
	keysPerMilli         = 1000
)

// A statefulStage keeps each key for lifetime, and emits it once.
type statefulStage struct {
	name string
	add  func(keys ramjet.KeyedStage[int64, int64], lifetime time.Duration) ramjet.Stage[int64]
}

var statefulStages = []statefulStage{{"Process", timerAndTTL}, {"Join", selfJoin}}

func timerAndTTL(keys ramjet.KeyedStage[int64, int64], lifetime time.Duration) ramjet.Stage[int64] {
	type cell = ramjet.Cell[int64, int64, int64]
	return keys.Process(func(c *cell, key int64) {
		c.State = key
		c.SetTimer(c.Time().Add(lifetime / 2))
	}, func(c *cell) { c.Emit(c.State) }, ramjet.TTL(lifetime))
}

// selfJoin has each item on both sides, so it holds two for every live key.
func selfJoin(keys ramjet.KeyedStage[int64, int64], lifetime time.Duration) ramjet.Stage[int64] {
	return keys.Join(keys, join.Inner().Within(-lifetime, lifetime), func(key int64, _, _ join.Side[int64]) int64 { return key })
}

// A stateCost is what a stage needs to keep so many keys live.
type stateCost struct {
	live         int64
	nanosPerItem float64    // from the first reading of the heap to the last
	heapMB       [3]float64 // after 2, 3 and 4 times the live keys
}

func (c stateCost) verdict() error {
	if first, last := c.heapMB[0], c.heapMB[2]; (last-first)*100 > first*maxHeapGrowthPercent {
		return fmt.Errorf("with %d live keys the heap grew from %.1f to %.1f MB, by over %d%%", c.live, first, last, maxHeapGrowthPercent)
	}
	return nil
}

// A stageCost is one stage's cost at both sizes.
type stageCost struct {
	name         string
	small, large stateCost
	err          error
}

func (s stageCost) verdict() error {
	if s.err != nil {
		return s.err
	}
	var slow error
	if ratio := s.large.nanosPerItem / s.small.nanosPerItem; ratio > maxCostRatio {
		slow = fmt.Errorf("an item costs %.2f times as much with %d live keys as with %d, over the target of %d",
			ratio, s.large.live, s.small.live, maxCostRatio)
	}
	return errors.Join(s.small.verdict(), s.large.verdict(), slow)
}

type stateCosts []stageCost

func (costs stateCosts) verdict() (err error) {
	for _, stage := range costs {
		err = errors.Join(err, prefix(stage.name, stage.verdict()))
	}
	return err
}

func (b *benchmark) measureState(ctx context.Context) report {
	var costs stateCosts
	for _, stage := range statefulStages {
		log.Printf("%-12s %s", stateWorkload, stage.name)
		small, smallErr := stage.measure(ctx, b.scaled(smallState))
		large, largeErr := stage.measure(ctx, b.scaled(largeState))
		costs = append(costs, stageCost{stage.name, small, large, errors.Join(smallErr, largeErr)})
	}
	return costs
}

// measure rounds live up to a whole millisecond's keys. It fails unless every key comes out once.
func (s statefulStage) measure(ctx context.Context, live int64) (stateCost, error) {
	millis := (live + keysPerMilli - 1) / keysPerMilli
	meter := &stateMeter{cost: stateCost{live: millis * keysPerMilli}}
	var out results
	p := ramjet.NewPipeline()
	keys := p.ReadFrom(source.TimestampedStream("keys", meter.open).FillBuffer(fillWithNewKeys)).
		WithNativeTimestamps(0).
		GroupBy(func(key int64) int64 { return key })
	s.add(keys, time.Duration(millis)*time.Millisecond).WriteTo(out.sink(receiveDigest))
	if err := p.Run(ctx); err != nil {
		return meter.cost, err
	}
	return meter.cost, out.tally().Check(meter.emitted)
}

// A stateMeter is the state of the source, which takes the readings because that stops the input meanwhile.
type stateMeter struct {
	cost    stateCost
	emitted checksum.Tally
	resumed time.Time // when the last reading ended
}

func (m *stateMeter) open(core.Context) (*stateMeter, error) { return m, nil }

// fillWithNewKeys adds one millisecond's keys.
func fillWithNewKeys(_ context.Context, m *stateMeter, buf *source.TimestampedBuffer[int64]) error {
	passed := m.emitted.Results
	if reading := int(passed/m.cost.live) - 2; reading >= 0 && passed%m.cost.live == 0 {
		m.read(reading)
		if reading == len(m.cost.heapMB)-1 {
			buf.Close()
			return nil
		}
	}
	at := time.UnixMilli(passed / keysPerMilli)
	for n := range int64(keysPerMilli) {
		key := nthKey(passed + n)
		buf.Add(key, at)
		m.emitted.Add(key)
	}
	return nil
}

// read takes one reading of the heap, and keeps its collection out of the time.
func (m *stateMeter) read(reading int) {
	if reading > 0 {
		timedItems := m.cost.live * int64(len(m.cost.heapMB)-1)
		m.cost.nanosPerItem += float64(time.Since(m.resumed)) / float64(timedItems)
	}
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	m.cost.heapMB[reading] = float64(stats.HeapAlloc) / million
	m.resumed = time.Now()
}
