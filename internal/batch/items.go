package batch

import (
	"sync"
	"weak"
)

// counting holds the numbers from 0 on, until the garbage collector next runs. To
// fill new memory with them would be a tenth of a large ModMul.
var counting struct {
	sync.Mutex
	numbers weak.Pointer[[]int]
}

// fewIndices spares small jobs the lock.
var fewIndices = Indices(64)

// SharedIndices returns [Indices] that other callers get too, and that must not be changed.
func SharedIndices(n int) []int {
	if n <= len(fewIndices) {
		return fewIndices[:n:n]
	}
	counting.Lock()
	defer counting.Unlock()
	numbers := counting.numbers.Value()
	if numbers == nil || len(*numbers) < n {
		numbers = new(Indices(n))
		counting.numbers = weak.Make(numbers)
	}
	return (*numbers)[:n:n]
}

// withItem appends an item to a list, which stays a slice of `all` for as long as its items are consecutive.
func withItem(items, all []int, item int) []int {
	n := len(items)
	if n == 0 || items[0]+n == item {
		return all[item-n : item+1 : item+1]
	}
	return append(items, item)
}
