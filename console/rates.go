package console

import (
	"time"

	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/metrics"
)

// ratesBetween takes two readings of one execution. The zero reading stands for its start.
func ratesBetween(earlier, now metrics.Job) api.Rates {
	rates := api.Rates{Over: now.Elapsed - earlier.Elapsed}
	perSecond := func(items int64) float64 { return ratio(items, int64(rates.Over)) * float64(time.Second) }
	for i, s := range now.Stages {
		was := itemOrZero(earlier.Stages, i)
		busy, backPressured, idle := s.Busy-was.Busy, s.BackPressured-was.BackPressured, s.Idle-was.Idle
		total := busy + backPressured + idle
		stage := api.StageRates{
			Name: s.Name, In: perSecond(s.ItemsIn - was.ItemsIn), Out: perSecond(s.ItemsOut - was.ItemsOut),
			Busy: ratio(busy, total), BackPressured: ratio(backPressured, total), Idle: ratio(idle, total),
		}
		if rates.Stages = append(rates.Stages, stage); s.Source {
			rates.In += stage.Out
		}
		if s.Sink {
			rates.Out += stage.In
		}
	}
	for i, e := range now.Edges {
		rates.Edges = append(rates.Edges, perSecond(e.Items-itemOrZero(earlier.Edges, i).Items))
	}
	return rates
}

func ratio[N ~int64](part, whole N) float64 {
	if part <= 0 || whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func itemOrZero[T any](items []T, i int) (item T) {
	if i < len(items) {
		return items[i]
	}
	return item
}
