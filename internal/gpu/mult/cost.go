package mult

import (
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/round"
)

// The cost model. Its constants are fitted to an H100, and it scales them by a
// card's clock, multiprocessors and tensor cores, and by the pace that it has measured.
const (
	// chunkTime is the cost of a chunk that does nothing.
	chunkTime = 35 * time.Microsecond
	// hostRate is how many bytes a second are packed, copied and unpacked.
	hostRate = 20e9
)

// WidestWindow is the most bits that a digit of an exponent has.
const WidestWindow = 6

// Speed is what a multiplication costs a kernel, in clocks.
type Speed struct {
	// Latency is the time of one on an idle multiprocessor, and Share the time for
	// which one takes up the whole of a busy multiprocessor.
	Latency, Share float64
}

// scan is a way to take secret exponents, and how many times as long as public ones they then take.
type scan struct {
	window   int
	slowdown float64
}

// blockItems returns how many of n items a block takes: as few as spread them over the card.
func (k *Kernel) blockItems(n int) int {
	return min(k.blockStep*round.DivUp(max(n, 1), k.blockStep*k.Card.Multiprocessors), k.Items)
}

// Shortfall returns how many more items a last chunk of n should take from the one before. Blocks of half the
// full size would pair up on the first multiprocessors that come free, and take as long as a whole wave.
func (k *Kernel) Shortfall(n int) int {
	if k.fewBlocks == 0 || k.blockItems(n) != k.Items/2 {
		return 0
	}
	return k.blockStep * k.Card.Multiprocessors
}

// Multiplication predicts the time of one multiplication for each of n items.
func (k *Kernel) Multiplication(n int) time.Duration {
	step := k.busyStep
	if step == 0 {
		step = k.blockItems(n)
	}
	busiest := step * round.DivUp(n, step*k.Card.Multiprocessors)
	clocks := k.speed.Latency
	if busiest > 1 {
		clocks = max(clocks, k.speed.Share*float64(busiest))
	}
	return time.Duration(clocks * k.pace.factor() / float64(k.Card.ClockKHz) * float64(time.Millisecond))
}

// Predict returns the time that the card would take over a whole group, from and to the host's memory.
func (k *Kernel) Predict(s batch.Shape) time.Duration {
	count, fixed, busy := k.form.overhead(k, s)
	count += k.ladderMultiplications(s)
	busy += time.Duration(count)*k.Multiplication(s.Count) - k.twoBlocksSave(s)
	return fixed + Pipelined(busy, s.Count, 3*k.Width())
}

// Pipelined returns the time of n items that keep a card busy for so long, and have so many bytes each to copy.
func Pipelined(busy time.Duration, n, itemBytes int) time.Duration {
	host := time.Duration(float64(n) * float64(itemBytes) / hostRate * float64(time.Second))
	// The shorter of the two is hidden behind the longer, but for the pipeline's ends and some contention.
	shorter := min(busy, host)
	return chunkTime + max(busy, host) + min(shorter, time.Millisecond+shorter/8)
}

// ladderMultiplications returns how many multiplications an exponentiation takes as long as.
func (k *Kernel) ladderMultiplications(s batch.Shape) int {
	if s.Op == batch.ModMul {
		return 0
	}
	if k.rightToLeft {
		return s.ExpBits
	}
	if k.fixedScan != nil && s.SecretExponent() {
		s.Op = batch.ModExp
		s.ExpBits = int(k.fixedScan.slowdown * float64(s.ExpBits))
	}
	window := k.window(s)
	return 1<<window + (round.DivUp(s.ExpBits, window)-1)*(window+1)
}

// window returns the size of a digit that needs the least work, or 0 for ModMul.
func (k *Kernel) window(s batch.Shape) int {
	// What reading one entry costs, as a share of a multiplication.
	var read float64
	switch {
	case s.Op == batch.ModMul:
		return 0
	case s.SecretExponent() && k.fixedScan != nil:
		return k.fixedScan.window
	case s.SecretExponent():
		read = 80 / float64(k.Bits)
	}
	cost := func(window int) float64 {
		entries := float64(int(1) << window)
		return entries + float64(round.DivUp(s.ExpBits, window)-1)*(float64(window)+1+read*entries)
	}
	best := 1
	for window := 2; window <= WidestWindow; window++ {
		if cost(window) < cost(best) {
			best = window
		}
	}
	return best
}
