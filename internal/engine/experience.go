package engine

import (
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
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
	patience = 200
)

// experience is safe for concurrent use, and its zero value has none.
type experience struct {
	mu      sync.Mutex
	records map[situation]*record
}

// way is what has its own record. The GPU's strategies share one, since they share the host's costs.
type way int

const (
	onGPU way = iota
	coarseOnCPU
	fineOnCPU
	ways
)

// situation is a way with a shape, to within a factor of two.
type situation struct {
	way                     way
	op                      batch.Op
	count, modBits, expBits int
	oneModulus              bool
}

type record struct {
	// ratios holds the latest times, as multiples of the model's.
	ratios           [timedRuns]float64
	runs, passedOver int
	total            time.Duration
}

func situationOf(w way, s batch.Shape) situation {
	scale := func(n int) int { return bits.Len(uint(max(n, 1) - 1)) }
	return situation{w, s.Op, scale(s.Count), scale(s.ModBits), scale(s.ExpBits), s.OneModulus}
}

// correct returns the time to expect where the model predicts `modelled`, and
// whether that rests on experience.
func (e *experience) correct(w way, s batch.Shape, modelled time.Duration) (time.Duration, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.records[situationOf(w, s)]
	if r == nil || r.runs < leastRuns || r.runs < timedRuns && r.total < leastTime {
		return modelled, false
	}
	latest := r.ratios
	ratios := latest[:min(r.runs, timedRuns)]
	slices.Sort(ratios)
	return time.Duration(float64(modelled) * ratios[len(ratios)/4]), true
}

// learn takes note of a run that had the engine to itself.
func (e *experience) learn(w way, s batch.Shape, modelled, took time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.records == nil {
		e.records = map[situation]*record{}
	}
	own := situationOf(w, s)
	r := e.records[own]
	if r == nil {
		r = &record{}
		e.records[own] = r
	}
	r.ratios[r.runs%timedRuns] = float64(took) / float64(max(modelled, 1))
	r.runs, r.total, r.passedOver = r.runs+1, r.total+took, 0
	for other := range ways {
		rival := situationOf(other, s)
		if r = e.records[rival]; r != nil && other != w {
			if r.passedOver++; r.passedOver > patience {
				delete(e.records, rival)
			}
		}
	}
}
