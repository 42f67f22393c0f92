package gpu

import (
	"sort"
	"time"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

const (
	// A chunk is as many waves as stay within these, and at least one.
	chunkTime  = 20 * time.Millisecond
	chunkBytes = 16 << 20
	// Long exponents make even one wave's input large, which must not pin gigabytes.
	maxStaging = 8 * chunkBytes
)

// ladderWork is the [card.Work] of an operation whose time goes into a multiplier.
type ladderWork struct {
	// lead is the multiplier whose waves a chunk should fill.
	lead mult.Multiplier
	// place lays out a chunk, with windows of at most so many bits.
	place func(l *card.Layout, widest int) card.Chunk
}

// Fit gives up the two widest windows to keep whole waves, since each is worth only a few percent.
// It narrows the window further only if a single item would not fit otherwise.
func (w ladderWork) Fit(waiting []int, room int) (*card.Layout, card.Chunk) {
	widest := mult.WidestWindow
	layOut := func(n int) (*card.Layout, card.Chunk) {
		l := &card.Layout{Items: waiting[:n]}
		return l, w.place(l, widest)
	}
	fits := func(n int) bool {
		l, _ := layOut(n)
		return fitsIn(l, room)
	}

	k, most := w.lead.Kernel(), len(waiting)
	if wave := k.Wave(); most > wave {
		l, _ := layOut(wave)
		waves := min(int(chunkTime/max(1, w.lead.Cost(wave))), chunkBytes/l.StagingBytes())
		most = min(most, wave*max(1, waves))
		// What is over whole waves goes first, in smaller blocks. They spread over a card that is still idle,
		// where after full blocks they would crowd onto the first multiprocessors to come free.
		if over := len(waiting) % wave; over > 0 && k.BlocksVary() {
			most = over
		}
	}
	for _, widest = range []int{mult.WidestWindow, mult.WidestWindow - 1, mult.WidestWindow - 2} {
		if l, chunk := layOut(most); fitsIn(l, room) {
			return l, chunk
		}
	}
	for widest > 1 && !fits(1) {
		widest--
	}
	return layOut(largest(most, fits, k.Wave(), k.Items*k.Card.Multiprocessors, k.Items))
}

func fitsIn(l *card.Layout, room int) bool {
	return l.DeviceBytes() <= room && l.StagingBytes() <= maxStaging
}

// largest returns the most items that fit, from 1 to `most`. If that is not
// all of them, it is a multiple of the first of some units that it reaches.
func largest(most int, fits func(n int) bool, units ...int) int {
	n := sort.Search(most, func(n int) bool { return !fits(n + 1) })
	for _, unit := range units {
		if n >= unit && n < most {
			return n - n%unit
		}
	}
	return max(n, 1)
}
