//go:build interop

package interop

import "slices"

// These rules take the deliberate differences out of the random scenarios, and nothing else.
// Ramjet always gets the scenario as it was generated. Each rule has a case in differences.

// forJet returns the scenario on which Jet must give the results that Ramjet gives on s.
func forJet(s scenario) scenario { return withLagBeyondDisorder(withoutItemsWithinStride(s)) }

// withoutItemsWithinStride drops the items that Jet accepts only because it rounds a session's watermarks
// down to a hundredth of the timeout. Those that are late on both engines stay, for Jet to judge.
func withoutItemsWithinStride(s scenario) scenario {
	if s.Stage != session || s.Bounded {
		return s
	}
	stride := min(max(s.Size/100, 1), 100)
	var items []item
	for it, watermark := range s.arrivals() {
		if it.Time >= watermark || it.Time < roundDown(watermark, stride) {
			items = append(items, it)
		}
	}
	s.Items = items
	return s
}

// withLagBeyondDisorder keeps Jet from finding late items in bounded input.
func withLagBeyondDisorder(s scenario) scenario {
	if !s.Bounded || !s.Stage.windowed() {
		return s
	}
	lag := s.Lag
	for it, watermark := range s.arrivals() {
		lag = max(lag, s.Lag+watermark-it.Time)
	}
	s.Lag = lag
	return s
}

// withoutVanishedSums drops from Ramjet's rows the sliding sums of zero that Jet left out.
// Jet forgets a key whose accumulator looks empty after a slide, although its window has items.
func withoutVanishedSums(s scenario, ramjet, jet []row) []row {
	if s.Stage != sliding || s.Op != sum {
		return ramjet
	}
	return slices.DeleteFunc(slices.Clone(ramjet), func(r row) bool { return r.Value == 0 && !slices.Contains(jet, r) })
}
