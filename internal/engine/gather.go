package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A server's calls come one item at a time, and a GPU or a vector unit needs many. So once there are more small
// calls than cores, like calls wait in a line, and run together as one batch.

// Enter counts a small call of so many items, until Leave. It reports whether those
// before it already take up every core. Until then nothing is gained by waiting.
func (e *Engine) Enter(items int) (crowded bool) {
	return e.smallItems.Add(int64(items))-int64(items) >= int64(e.cores)
}

// Leave undoes Enter.
func (e *Engine) Leave(items int) { e.smallItems.Add(-int64(items)) }

// Bounds limits the batches of one line.
type Bounds struct {
	// Items is how many make a batch start, whatever else is running.
	Items int
	// Wait is how long a call waits for others, while the line could run another batch.
	Wait time.Duration
}

// DefaultBounds suit a GPU, on which a batch takes a millisecond or more.
var DefaultBounds = Bounds{Items: 8192, Wait: 500 * time.Microsecond}

// concurrentBatches keep a processor busy: one runs while the callers of the other come back.
const concurrentBatches = 2

// watchFrom is how long a batch's callers sleep before they watch their contexts too.
// A thousand of them that wait for two channels spend longer on those channels' locks than on their work.
const watchFrom = 10 * time.Millisecond

// Gatherer joins calls of type C that have equal keys. It is safe for concurrent use.
type Gatherer[K comparable, C any] struct {
	Engine *Engine
	// Run computes some calls, and leaves each one's results in it.
	Run func(ctx context.Context, key K, calls []C) error
	// Discard, if not nil, lets a cancelled caller return while its batch is running.
	// It is then given the call, when the batch has ended.
	Discard func(C)

	mu    sync.Mutex
	lines map[K]*line[K, C]
}

// line is the calls of one key.
type line[K comparable, C any] struct {
	key    K
	bounds Bounds
	// open is the batch that new calls join, or nil.
	open *gathering[C]
	// running counts the batches, and busy the items of the callers who wait for them or have still to wake.
	running int
	busy    atomic.Int64
}

// gathering is one batch. Its members do not change once it has started.
type gathering[C any] struct {
	members []*member[C]
	items   int
	timer   *time.Timer
	due     bool

	// cancel is nil until the batch starts. It is called when none of the members is `wanted` any more.
	cancel context.CancelFunc
	wanted int
	ended  bool
	// When err has been set, `finished` is set and `done` is closed. `stirred` is closed then, or after watchFrom if that is sooner.
	finished      atomic.Bool
	done, stirred chan struct{}
	stir          func()
	err           error
}

type member[C any] struct {
	call  C
	items int
	gone  bool
}

// Submit has a call of so many items run, together with others of its key, all of which have the same bounds.
// It reports whether the call is still the caller's. If it is not, Discard will get it.
func (g *Gatherer[K, C]) Submit(ctx context.Context, key K, bounds Bounds, call C, items int) (owned bool, err error) {
	if err := ctx.Err(); err != nil {
		return true, err
	}
	m := &member[C]{call: call, items: items}
	l, b := g.join(key, bounds, m)
	if b == nil {
		defer g.update(l, func() {
			l.running--
			l.busy.Add(-int64(items))
		})
		return true, g.Run(ctx, key, []C{call})
	}
	if !b.wait(ctx) {
		return g.withdraw(l, b, m), ctx.Err()
	}
	// The callers wake together, so only the last takes the lock.
	if l.busy.Add(-int64(items)) == 0 {
		g.update(l, func() {})
	}
	return true, b.err
}

// wait reports whether the batch was done before the context was.
func (b *gathering[C]) wait(ctx context.Context) bool {
	<-b.stirred
	if b.finished.Load() {
		return true
	}
	select {
	case <-b.done:
		return true
	case <-ctx.Done():
		return false
	}
}

// join adds a member to the open batch, and returns that. It returns no batch if the call is to start at once, alone.
func (g *Gatherer[K, C]) join(key K, bounds Bounds, m *member[C]) (*line[K, C], *gathering[C]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lines[key]
	if l == nil {
		l = &line[K, C]{key: key, bounds: bounds}
		if g.lines == nil {
			g.lines = map[K]*line[K, C]{}
		}
		g.lines[key] = l
	}
	if l.open == nil && l.mayStart(m.items, false) {
		l.running++
		l.busy.Add(int64(m.items))
		return l, nil
	}
	if l.open == nil {
		l.open = g.newGathering(l)
	}
	b := l.open
	b.members = append(b.members, m)
	b.items += m.items
	g.advance(l)
	return l, b
}

func (g *Gatherer[K, C]) newGathering(l *line[K, C]) *gathering[C] {
	b := &gathering[C]{done: make(chan struct{}), stirred: make(chan struct{})}
	b.timer = time.AfterFunc(l.bounds.Wait, func() { g.update(l, func() { b.due = true }) })
	b.stir = sync.OnceFunc(func() { close(b.stirred) })
	time.AfterFunc(watchFrom, b.stir)
	return b
}

// mayStart reports whether a batch should. One that has as many items as are
// busy has half the callers, so two batches of one size take turns.
func (l *line[K, C]) mayStart(items int, due bool) bool {
	return items >= l.bounds.Items || l.running < concurrentBatches && (due || int64(items) >= l.busy.Load())
}

// update makes a change to a line, and acts on it.
func (g *Gatherer[K, C]) update(l *line[K, C], change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	g.advance(l)
}

// advance starts the open batch if it is time, and forgets a line that is out of use.
func (g *Gatherer[K, C]) advance(l *line[K, C]) {
	b := l.open
	if b == nil {
		if l.running == 0 && l.busy.Load() == 0 && g.lines[l.key] == l {
			delete(g.lines, l.key)
		}
		return
	}
	if !l.mayStart(b.items, b.due) {
		return
	}
	b.timer.Stop()
	l.open = nil
	l.running++
	l.busy.Add(int64(b.items))
	b.wanted = len(b.members)
	ctx, cancel := context.WithCancel(context.Background())
	b.cancel = cancel
	go g.run(ctx, l, b)
}

// run is a call of its own, since it may outlast any of its callers.
func (g *Gatherer[K, C]) run(ctx context.Context, l *line[K, C], b *gathering[C]) {
	defer b.stir()
	defer close(b.done)
	defer b.finished.Store(true)
	defer b.cancel()
	calls := make([]C, len(b.members))
	for i, m := range b.members {
		calls[i] = m.call
	}
	end := sync.OnceFunc(func() { g.end(l, b) })
	defer end()
	b.err = g.Engine.Call(ctx, func(ctx context.Context) error {
		defer end() // before Close returns
		return g.Run(ctx, l.key, calls)
	})
}

func (g *Gatherer[K, C]) end(l *line[K, C], b *gathering[C]) {
	g.update(l, func() {
		l.running--
		b.ended = true
	})
	for _, m := range b.members {
		if m.gone {
			g.Discard(m.call)
		}
	}
}

// withdraw takes a cancelled member out of its batch, as far as it can. It reports whether the call is the caller's again.
func (g *Gatherer[K, C]) withdraw(l *line[K, C], b *gathering[C], m *member[C]) (owned bool) {
	started := true
	g.update(l, func() {
		if l.open == b {
			started = false
			l.remove(m)
			return
		}
		l.busy.Add(-int64(m.items))
		if !b.ended && g.Discard != nil {
			m.gone = true
		}
		b.wanted--
		if b.wanted == 0 {
			b.cancel()
		}
	})
	if started && !m.gone {
		<-b.done
	}
	return !m.gone
}

// remove takes a member out of the open batch.
func (l *line[K, C]) remove(m *member[C]) {
	b := l.open
	b.members = slices.DeleteFunc(b.members, func(other *member[C]) bool { return other == m })
	b.items -= m.items
	if len(b.members) == 0 {
		b.timer.Stop()
		l.open = nil
	}
}
