package engine

import (
	"math/bits"
	"slices"
	"sync"
	"time"
)

// The cost models know the arithmetic, but not what this machine takes to wake a
// thread or to move memory, nor which of its cores are real. That often decides the
// way to run a batch, so the engine times its batches and corrects the models by what it sees.
const (
	// Disturbances only ever add time, so the lower quartile of the latest runs counts.
	timedRuns = 16
	// Cores and cards are slow to wake, so fewer runs count only if they took this long together.
	leastRuns, leastTime = 3, 20 * time.Millisecond
	// A way that has been passed over this often gets another chance.
	retryAfter = 200
)

// experience is safe for concurrent use.
type experience struct {
	mu sync.Mutex
	// records is by situation, with its sizes rounded.
	records map[Situation]map[way]*record
}

// way is what has a record of its own in each situation.
type way struct {
	backend Backend
	method  int
}

// wayOf gives the GPU's methods one record, since they share the host's costs.
func wayOf(o Offer) way {
	if o.Backend == CUDA {
		return way{backend: CUDA}
	}
	return way{o.Backend, o.Method}
}

type record struct {
	// ratios holds the latest times, as multiples of the model's.
	ratios           [timedRuns]float64
	runs, passedOver int
	total            time.Duration
}

// rounded returns the situation that stands for all within a factor of two.
func (s Situation) rounded() Situation {
	for i, size := range s.Sizes {
		s.Sizes[i] = bits.Len(uint(max(size, 1) - 1))
	}
	return s
}

// correct returns the time to expect where the model predicts `modelled`, and
// whether that rests on experience.
func (e *experience) correct(s Situation, w way, modelled time.Duration) (time.Duration, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.records[s.rounded()][w]
	if r == nil || r.runs < leastRuns || r.runs < timedRuns && r.total < leastTime {
		return modelled, false
	}
	latest := r.ratios
	ratios := latest[:min(r.runs, timedRuns)]
	slices.Sort(ratios)
	return time.Duration(float64(modelled) * ratios[len(ratios)/4]), true
}

// learn takes note of a run that had the engine to itself.
func (e *experience) learn(s Situation, w way, modelled, took time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	records := e.records[s.rounded()]
	if records == nil {
		records = map[way]*record{}
		e.records[s.rounded()] = records
	}
	if records[w] == nil {
		records[w] = &record{}
	}
	r := records[w]
	r.ratios[r.runs%timedRuns] = float64(took) / float64(max(modelled, 1))
	r.runs++
	r.total += took
	r.passedOver = 0
	for other, rival := range records {
		if other == w {
			continue
		}
		rival.passedOver++
		if rival.passedOver > retryAfter {
			delete(records, other)
		}
	}
}
