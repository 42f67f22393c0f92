package memory

import (
	"slices"
	"sync"
	"weak"
)

// Resized returns n elements with any contents, in the memory of s if they fit.
func Resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Spares holds values that are not in use, until the garbage collector next runs.
// Unlike a [sync.Pool] it finds them from any thread, so a caller that waits
// for a GPU and wakes elsewhere does not leave a buffer on every core.
type Spares[T any] struct {
	mu   sync.Mutex
	idle []weak.Pointer[T]
}

// Get returns a value that was put back, or else a new zero one.
func (s *Spares[T]) Get() *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idle) > 0 {
		last := len(s.idle) - 1
		spare := s.idle[last].Value()
		s.idle = s.idle[:last]
		if spare != nil {
			return spare
		}
	}
	return new(T)
}

// Put takes back a value.
func (s *Spares[T]) Put(spare *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, weak.Make(spare))
}
