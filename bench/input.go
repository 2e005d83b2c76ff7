package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/ramjet/ramjet/bench/internal/checksum"
)

// An input describes the generated data that every engine reads.
type input struct {
	items, keys, seed int64
	dir               string // holds the workload's files, if it has any
	remote            string // is the address of the member that holds its map, if that is another process
}

// halves returns two independent inputs that together have as many items as in.
func (in input) halves() (first, second input) {
	in.items /= 2
	first, second = in, in
	second.seed += 1 << 40
	return first, second
}

// onePerKey returns an input that has as many items as in has keys.
func (in input) onePerKey() input {
	in.items = in.keys
	return in
}

// price returns that of event i.
func (in input) price(i int64) int64 { return newBid(in.keys, i, draw(in.seed, i)).Price }

// maxKeys keeps the product that picks a key within 64 bits.
const maxKeys = 1 << 32

// A bid is the event of every workload that reads no files. Its time is in milliseconds.
type bid struct{ ID, Key, Price, Time int64 }

// newBid returns event i, given its draw. Keys are sparse and evenly used. A thousand
// events fall in each millisecond, and they are up to 63 ms out of order.
// The generator is two functions so that Go inlines it, as the JVM does the peers'.
func newBid(keys, i int64, r uint64) bid {
	return bid{
		ID:    i,
		Key:   checksum.Mix(int64((r >> 32) * uint64(keys) >> 32)),
		Price: int64(r & 1023),
		Time:  i/1000 + int64(r>>10&63),
	}
}

func draw(seed, i int64) uint64 { return uint64(checksum.Mix(seed + i)) }

func nthKey(n int64) int64 { return checksum.Mix(n) }

// wordBase is the base in which a word spells a number.
const wordBase = 36

// writeText writes four files of ten words a line, with a few words far commoner than the rest.
func writeText(in input) error {
	const files, wordsPerLine = 4, 10
	var texts [files][]byte
	for i := range in.items {
		u := float64(draw(in.seed, i)>>11) / (1 << 53)
		word := uint64(nthKey(int64(u * u * u * u * float64(in.keys))))
		separator := byte(' ')
		if (i+1)%wordsPerLine == 0 || i+1 == in.items {
			separator = '\n'
		}
		text := &texts[i/wordsPerLine%files]
		*text = append(strconv.AppendUint(*text, word>>(24+word&15), wordBase), separator)
	}
	for n, text := range texts {
		if err := os.WriteFile(filepath.Join(in.dir, fmt.Sprint(n, ".txt")), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}
