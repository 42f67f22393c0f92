package resident

import (
	"cmp"
	"unsafe"

	"github.com/montgpu/montgpu/internal/memory"
)

// sorting is lists to multiply, with their index and what they are made from.
type sorting struct {
	lists     []List
	index     []uint32
	digits    []uint16
	exponents []byte
}

// sortings spares a long product the page faults of new memory, which take longer than the sort.
var sortings memory.Spares[sorting]

// resize gives the lists and the index so many entries, with any contents.
func (s *sorting) resize(lists, index int) error {
	return cmp.Or(resize(&s.lists, lists), resize(&s.index, index))
}

// resize asks for memory before a slice grows.
func resize[T any](s *[]T, n int) error {
	if n > cap(*s) {
		if err := memory.Check(int64(n) * int64(unsafe.Sizeof((*s)[0]))); err != nil {
			return err
		}
	}
	*s = memory.Resized(*s, n)
	return nil
}
