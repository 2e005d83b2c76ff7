package crashtest

import (
	"errors"
	"fmt"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

var errErrand = errors.New("the errand has failed")

// errand is for the records of jobs that have ended or failed.
var errand = ramjet.Define("errand", func(p *ramjet.Pipeline, fails bool) error {
	p.ReadFrom(source.Items(1)).WriteTo(sink.Func(func(int) error {
		if fails {
			return errErrand
		}
		return nil
	}))
	return nil
})

var errands = []string{"completed", "failed", "cancelled"}

func (v *visit) runErrands() {
	for _, name := range errands {
		job, err := v.Submit(v.Context(), errand, name != "completed", ramjet.JobConfig{Name: name, Retries: -1})
		check(v.T, err)
		if err := job.Wait(v.Context()); !errors.Is(err, errErrand) {
			check(v.T, err)
		}
		if name == "cancelled" {
			check(v.T, job.Cancel(v.Context()))
		}
	}
}

func (v *visit) describeErrands() (lines []string) {
	for _, name := range errands {
		job, err := v.Job(v.Context(), name)
		check(v.T, err)
		info, err := job.Info(v.Context())
		check(v.T, err)
		lines = append(lines, fmt.Sprintln(name, info.Definition, info.Guarantee, info.Status, errors.Is(info.Cause, errErrand)))
	}
	return lines
}
