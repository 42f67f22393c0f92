package parallel

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Panic is a panic that was caught, with the stack on which it began.
type Panic struct {
	// Value is what was passed to panic.
	Value any
	// Stack has arguments, which may be secrets, so the message leaves it out.
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("internal error: %v", p.Value) }

// Catch returns f's error, or its panic as a [*Panic]. Every goroutine that the
// library starts runs under it, since a panic that nobody catches ends the program.
func Catch(f func() error) (err error) {
	defer Recover(&err)
	return f()
}

// Recover stops a panic and sets err to it. It must be deferred.
func Recover(err *error) {
	switch value := recover().(type) {
	case nil:
	case *Panic:
		*err = value
	default:
		*err = &Panic{Value: value, Stack: debug.Stack()}
	}
}

// Group is a [sync.WaitGroup] whose Wait repeats the first panic of its goroutines.
type Group struct {
	running sync.WaitGroup
	caught  atomic.Pointer[error]
}

// Go runs f on a new goroutine.
func (g *Group) Go(f func()) {
	g.running.Go(func() {
		err := Catch(func() error {
			f()
			return nil
		})
		if err != nil {
			g.caught.CompareAndSwap(nil, &err)
		}
	})
}

// Wait returns when all the goroutines have.
func (g *Group) Wait() {
	g.running.Wait()
	if err := g.caught.Load(); err != nil {
		panic(*err)
	}
}

// All runs f for each i below n, each on a goroutine of its own unless there is only one.
// It returns the first error or panic, once they have all returned.
func All(n int, f func(i int) error) (err error) {
	if n == 1 {
		defer Recover(&err)
		return f(0)
	}
	var group errgroup.Group
	for i := range n {
		group.Go(func() error {
			return Catch(func() error { return f(i) })
		})
	}
	return group.Wait()
}

// Limited is [All] with at most `limit` at a time, and with a context that the first error cancels.
func Limited(ctx context.Context, n, limit int, f func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := range n {
		group.Go(func() error {
			return Catch(func() error { return f(ctx, i) })
		})
	}
	return group.Wait()
}
