package batch

import "math/big"

// slabWords bounds the block that results are cut from, and so the memory that
// one retained result can keep alive.
const slabWords = 8192

// Writer stores results in a column, with no allocation for each. It belongs to one goroutine.
type Writer struct {
	out   *Column
	words int

	freeInts  []big.Int
	freeWords []big.Word
}

// Writer returns one for results of about so many words.
func (c *Column) Writer(words int) Writer { return Writer{out: c, words: words} }

// Store copies item i's result, which must fit the column.
func (w *Writer) Store(i int, result []big.Word) { w.store(i, result, len(w.out.Ints)-i) }

// store is told how many results are to come at the most, with this one.
func (w *Writer) store(i int, result []big.Word, coming int) {
	switch {
	case w.out.packed():
		bytesFromWords(w.out.bytes(i), result)
	case w.out.Resident != nil:
		number := w.out.Resident.Number(i)
		clear(number[copy(number, result):])
	default:
		w.out.Ints[i] = w.newInt(result, coming)
	}
}

func (w *Writer) newInt(value []big.Word, coming int) *big.Int {
	n := len(value)
	if len(w.freeInts) == 0 || len(w.freeWords) < n {
		width := max(n, w.words)
		count := max(1, min(slabWords/width, coming))
		w.freeInts = make([]big.Int, count)
		w.freeWords = make([]big.Word, count*width)
	}
	// The capacity ends with the result, so arithmetic on it cannot reach its neighbour.
	words := w.freeWords[:n:n]
	copy(words, value)
	z := w.freeInts[0].SetBits(words)
	w.freeInts = w.freeInts[1:]
	w.freeWords = w.freeWords[n:]
	return z
}
