package memory

import "math/big"

// Words is zeroed memory that goes back to the system when it is freed, if it is large.
// Go's heap never gives up address space, so what it once held would count against a limit for ever.
type Words struct {
	All   []big.Word
	unmap func()
}

// NewWords is like [Make]. The words must not be used after Free.
func NewWords(n int) (Words, error) {
	bytes := bytesOf[big.Word](n)
	if bytes < checkEvery || !mapsWords {
		all, err := Make[big.Word](n)
		return Words{All: all}, err
	}
	err := check(bytes, func(bytes int64) bool { return fitsMachine(bytes) && canMap(int(bytes)+heapSlack) })
	if err != nil {
		return Words{}, err
	}
	return mapWords(n)
}

// Free gives the words up.
func (w Words) Free() {
	if w.unmap != nil {
		w.unmap()
	}
}
