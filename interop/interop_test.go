//go:build interop

package interop

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the random scenarios")
	cases = flag.Int("cases", 1500, "number of random scenarios; a few hundred are needed to cover every feature")
)

func TestAgainstJet(t *testing.T) {
	random := generate(*seed, *cases)
	var scenarios []scenario
	for _, d := range differences {
		scenarios = append(scenarios, d.scenario)
	}
	for _, s := range random {
		scenarios = append(scenarios, forJet(s))
	}
	answers := runOnJet(t, scenarios)

	for i, d := range differences {
		t.Run(d.topic, func(t *testing.T) { checkDifference(t, d, answers[i]) })
	}
	t.Run("random", func(t *testing.T) {
		checkFeatures(t, random)
		checkAgreement(t, random, answers[len(differences):])
	})
}

func checkDifference(t *testing.T, d difference, jet answer) {
	if err := d.scenario.compare(jet, d.jet); err != nil {
		t.Errorf("Jet: %v", err)
	}
	for _, with := range settings {
		if err := d.scenario.compare(runOnRamjet(t.Context(), d.scenario, with), d.ramjet); err != nil {
			t.Errorf("Ramjet with %+v: %v", with, err)
		}
	}
}

func checkAgreement(t *testing.T, scenarios []scenario, jet []answer) {
	var compared, vanished int
	for i, s := range scenarios {
		for _, with := range settings {
			got := runOnRamjet(t.Context(), s, with)
			kept := withoutVanishedSums(s, got.Rows, jet[i].Rows)
			compared, vanished = compared+len(kept), vanished+len(got.Rows)-len(kept)
			got.Rows = kept
			if err := s.compare(got, jet[i]); err != nil {
				t.Fatalf("scenario %d of seed %d with %+v: Ramjet differs from Jet: %v\n%+v", i, *seed, with, err, s)
			}
		}
	}
	t.Logf("%d scenarios agree on %d rows at each of %d settings, besides %d sums of zero that Jet leaves out",
		len(scenarios), compared/len(settings), len(settings), vanished/len(settings))
	if vanished == 0 {
		t.Error("no scenario has a sliding sum of zero that Jet leaves out")
	}
}

// compare says how got departs from want, whose failure need only be a part of got's.
func (s scenario) compare(got, want answer) error {
	if (got.Failure == "") != (want.Failure == "") || !strings.Contains(got.Failure, want.Failure) {
		return fmt.Errorf("got failure %q, want %q", got.Failure, want.Failure)
	}
	g, w := s.canonical(got.Rows), s.canonical(want.Rows)
	if slices.Equal(g, w) {
		return nil
	}
	same := 0
	for same < min(len(g), len(w)) && g[same] == w[same] {
		same++
	}
	const shown = 3
	return fmt.Errorf("got %d rows, want %d; from row %d, got %+v, want %+v",
		len(g), len(w), same, g[same:min(same+shown, len(g))], w[same:min(same+shown, len(w))])
}
