package mult

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
)

const (
	// Disturbances only ever add time, so the quickest of the latest runs counts, once there are two.
	pacedRuns, leastPacedRuns = 4, 2
	// The model is this good on the card that it was fitted to, so a smaller error is no reason to change it.
	tolerance = 1.5
	// A kernel that was found slow may not run again. It gets another chance after this long.
	paceLifetime = 10 * time.Minute
	// A shorter run says more about the launches than about the multiplications.
	leastPacedTime = 100 * time.Microsecond
)

// pace is how many times as long as the model says a kernel's multiplications take on its card.
// It corrects the choice of kernel, the size of chunks and the length of launches alike.
type pace struct {
	learnt atomic.Pointer[measuredPace]

	mu     sync.Mutex
	latest []float64
}

type measuredPace struct {
	factor float64
	when   time.Time
}

func (p *pace) factor() float64 {
	if m := p.learnt.Load(); m != nil && time.Since(m.when) < paceLifetime {
		return m.factor
	}
	return 1
}

func (p *pace) add(factor float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest = append(p.latest[max(0, len(p.latest)+1-pacedRuns):], factor)
	if len(p.latest) < leastPacedRuns {
		return
	}
	if least := slices.Min(p.latest); least > tolerance || least < 1/tolerance {
		p.learnt.Store(&measuredPace{least, time.Now()})
	} else {
		p.learnt.Store(nil)
	}
}

// Learn takes note of the time for which kernels ran over a shape that had the card to itself.
// Only work that is mostly multiplications, and that fills the card, tells of its pace.
func (k *Kernel) Learn(s batch.Shape, took time.Duration) {
	overhead, _, conversions := k.form.overhead(k, s)
	multiplications := time.Duration(overhead+k.LadderMultiplications(s)) * k.Multiplication(s.Count)
	fillsCard := 2*s.Count > k.Card.Multiprocessors*k.Items
	if fillsCard && multiplications > 4*conversions && took > conversions+leastPacedTime {
		k.pace.add(k.pace.factor() * float64(took-conversions) / float64(multiplications))
	}
}
