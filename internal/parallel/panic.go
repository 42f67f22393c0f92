package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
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
	defer func() {
		switch value := recover().(type) {
		case nil:
		case *Panic:
			err = value
		default:
			err = &Panic{Value: value, Stack: debug.Stack()}
		}
	}()
	return f()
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
