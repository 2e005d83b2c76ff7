package main

import (
	"strconv"

	"github.com/ramjet/ramjet/bench/internal/checksum"
)

// This file holds the parameters and per-item functions that the models and the pipelines share.

// Window lengths are in milliseconds.
const (
	tumblingSize   = 1000
	hotItemsSize   = 10_000
	hotItemsStep   = 500
	sessionTimeout = 30
)

const hotItemsShown = 10

func bidKey(b bid) int64   { return b.Key }
func bidPrice(b bid) int64 { return b.Price }

func one(bid) int64 { return 1 }

func isEighth(seen int64) bool { return seen&7 == 0 }

func discount(b bid) bid {
	b.Price = b.Price * 8 / 10
	return b
}

func inEveryEighthKey(b bid) bool { return b.Key&7 == 0 }

// burn stands for a costly user function: about 0.6 µs that cannot be skipped or overlapped.
func burn(b bid) int64 {
	x := b.ID + b.Key
	for range 200 {
		x = checksum.Mix(x)
	}
	return x
}

// A rateTable is the lookup service of the service workload.
type rateTable [1024]int64

func newRateTable() *rateTable {
	var rates rateTable
	for i := range rates {
		rates[i] = checksum.Mix(int64(i)) & 255
	}
	return &rates
}

func (r *rateTable) convert(b bid) bid {
	b.Price *= r[b.Key&1023]
	return b
}

func addFee(b bid, fee int64) bid {
	b.Price += fee
	return b
}

func bidDigest(b bid) int64 { return checksum.Digest(b.Key, b.Price, b.ID) }

func wordDigest(word string, count int64) (int64, error) {
	n, err := strconv.ParseInt(word, wordBase, 64)
	return checksum.Digest(n, count, 0), err
}
