package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A comparison is a [report] whose rows each put a figure beside a yardstick of the same run.
type comparison struct {
	title             string
	yardstick, figure string // the columns' headings
	rows              []compared
	err               error
}

// A compared figure's ratio to its yardstick must be within the bounds that are not 0. A figure is 0 if it was not measured.
type compared struct {
	name              string
	yardstick, figure float64
	least, most       float64
}

func (r compared) ratio() float64 { return quotient(r.figure, r.yardstick) }

func (r compared) target() string {
	switch {
	case r.least > 0:
		return fmt.Sprint("at least ", r.least)
	case r.most > 0:
		return fmt.Sprint("at most ", r.most)
	}
	return ""
}

func (r compared) verdict() error {
	if ratio := r.ratio(); ratio > 0 && (ratio < r.least || r.most > 0 && ratio > r.most) {
		return fmt.Errorf("%s: the ratio is %.3f, and should be %s", r.name, ratio, r.target())
	}
	return nil
}

func (c *comparison) add(rows ...compared) { c.rows = append(c.rows, rows...) }

func (c *comparison) note(subject string, err error) {
	c.err = errors.Join(c.err, prefix(subject, err))
}

func (c *comparison) verdict() error {
	err := c.err
	for _, r := range c.rows {
		err = errors.Join(err, r.verdict())
	}
	return err
}

func (c *comparison) table() string {
	const layout = "%-36s %10s %10s %8s  %s\n"
	var table strings.Builder
	fmt.Fprintf(&table, "\n%s: %s\n\n"+layout, c.title, passOrFail(c.verdict()), "", c.yardstick, c.figure, "ratio", "target")
	for _, r := range c.rows {
		fmt.Fprintf(&table, layout, r.name, figure(r.yardstick), figure(r.figure), figure(r.ratio()), r.target())
	}
	return table.String()
}

func median[T cmp.Ordered](values []T) T { return medianBy(values, func(v T) T { return v }) }

func medianBy[T any, K cmp.Ordered](values []T, key func(T) K) T {
	return slices.SortedFunc(slices.Values(values), func(a, b T) int { return cmp.Compare(key(a), key(b)) })[len(values)/2]
}
