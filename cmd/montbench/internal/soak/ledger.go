package soak

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

const complaintsShown = 10

// tally counts calls, and the results of those that gave any.
type tally struct {
	calls, cancelled, refused, failed int64
	// distinct counts the different results of each call.
	checked, distinct, mismatches int64
}

func (t *tally) add(other tally) {
	t.calls += other.calls
	t.cancelled += other.cancelled
	t.refused += other.refused
	t.failed += other.failed
	t.checked += other.checked
	t.distinct += other.distinct
	t.mismatches += other.mismatches
}

// outcome is the tally of one call.
type outcome struct {
	tally
	// callTime is set if the call gave results. cancelTime is how long a cancelled one took to return.
	callTime, cancelTime time.Duration
}

// account is the tally of an operation or an engine.
type account struct {
	name string
	tally
	// running counts the callers that are busy with it.
	running int
}

// pair is one operation on one engine.
type pair struct {
	operation             operation
	engine                *Engine
	ofOperation, ofEngine *account

	running int
	// answered says that a call has ended in another way than by cancellation.
	answered bool
	// spent adds up the callers' time, and lastTime is that of the last call with results.
	spent, lastTime time.Duration
}

// ledger shares the callers out evenly between the pairs, and counts what they do. So a cheap
// operation does not crowd out a dear one, and a slow engine or a kernel that is being compiled holds up few callers.
type ledger struct {
	mu                  sync.Mutex
	pairs               []*pair
	operations, engines []*account
	total               tally
	cancellations       report.Samples
	complaints          int
}

func newLedger(operations []operation, engines []Engine) *ledger {
	l := &ledger{}
	for _, e := range engines {
		l.engines = append(l.engines, &account{name: e.Name})
	}
	for i, op := range operations {
		l.operations = append(l.operations, &account{name: op.name})
		for j := range engines {
			l.pairs = append(l.pairs, &pair{operation: op, engine: &engines[j], ofOperation: l.operations[i], ofEngine: l.engines[j]})
		}
	}
	return l
}

// next returns the pair with the fewest callers, and of those the one that has had the least time.
// An operation that has neither a result nor a caller goes before all others.
func (l *ledger) next() (p *pair, lastTime time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	begun := func(p *pair) int64 { return min(p.ofOperation.checked+int64(p.ofOperation.running), 1) }
	p = slices.MinFunc(l.pairs, func(a, b *pair) int {
		return cmp.Or(cmp.Compare(begun(a), begun(b)), cmp.Compare(a.running, b.running), cmp.Compare(a.spent, b.spent))
	})
	p.running++
	p.ofOperation.running++
	return p, p.lastTime
}

// record ends what next began.
func (l *ledger) record(p *pair, o outcome, spent time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p.running--
	p.ofOperation.running--
	p.spent += spent
	p.lastTime = cmp.Or(o.callTime, p.lastTime)
	p.answered = p.answered || o.checked+o.refused+o.failed > 0
	p.ofOperation.add(o.tally)
	p.ofEngine.add(o.tally)
	l.total.add(o.tally)
	if o.cancelled > 0 {
		l.cancellations = append(l.cancellations, o.cancelTime)
	}
}

// complain prints the first few of its messages.
func (l *ledger) complain(w io.Writer, message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.complaints++
	if l.complaints <= complaintsShown {
		fmt.Fprintln(w, message)
	}
}

func (l *ledger) totalSoFar() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

// done reports whether a soak that wants so many results, or none for no number, may end.
func (l *ledger) done(wanted tally, timeIsUp bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.total.failed >= mostFailures:
		return true
	case slices.ContainsFunc(l.operations, func(a *account) bool { return a.checked+a.failed == 0 }):
		return false
	case timeIsUp:
		return true
	}
	reached := wanted != tally{} && l.total.checked >= wanted.checked && l.total.distinct >= wanted.distinct
	return reached && !slices.ContainsFunc(l.pairs, func(p *pair) bool { return !p.answered })
}
