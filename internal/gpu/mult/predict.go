package mult

import (
	"cmp"
	"math/bits"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/round"
)

// WidestWindow is the most bits that a digit of an exponent has.
const WidestWindow = 6

// Speed is what a multiplication costs a kernel, in clocks.
type Speed struct {
	// Latency is the time of one on an idle multiprocessor, and Share the time for
	// which one takes up the whole of a busy multiprocessor.
	Latency, Share float64
}

// blockItems returns how many of n items a block takes: as few as spread them over the card.
func (k *Kernel) blockItems(n int) int {
	return min(k.blockStep*round.DivUp(max(n, 1), k.blockStep*k.Card.Multiprocessors), k.Items)
}

// BlocksVary reports whether few items get smaller blocks.
func (k *Kernel) BlocksVary() bool { return k.blockStep < k.Items }

// Step returns by how many items the kernel's time rises at once.
func (k *Kernel) Step() int { return cmp.Or(k.busyStep, k.blockStep) * k.places() }

// places returns how many multiprocessors, or clusters of them, take items.
func (k *Kernel) places() int {
	if k.Cluster > 1 {
		return max(1, int(cost.ClusterPacking*float64(k.Card.Multiprocessors))/k.Cluster)
	}
	return k.Card.Multiprocessors
}

// Multiplication predicts the time of one multiplication for each of n items.
func (k *Kernel) Multiplication(n int) time.Duration {
	busiest := round.DivUp(max(n, 1), k.Step()) * k.Step() / k.places()
	clocks := k.clocks(busiest)
	if over := busiest % k.Items; k.BlocksVary() && busiest > k.Items && over > 0 { // smaller blocks have a turn of their own
		clocks = min(k.clocks(busiest-over)+k.clocks(over), k.clocks(busiest-over+k.Items))
	}
	return k.timeOf(clocks)
}

func (k *Kernel) timeOf(clocks float64) time.Duration {
	return time.Duration(clocks * k.pace.factor() / float64(k.Card.ClockKHz) * float64(time.Millisecond))
}

// clocks returns what a multiprocessor takes over one multiplication for each of so many items.
func (k *Kernel) clocks(items int) float64 {
	if items == 1 {
		return k.speed.Latency
	}
	return max(k.speed.Latency, k.speed.Share*float64(items))
}

// Predict returns the time that the card would take over a whole group, from and to the host's memory.
func (k *Kernel) Predict(s batch.Shape) time.Duration {
	count, fixed, busy := k.form.overhead(k, s)
	count += k.LadderMultiplications(s)
	busy += time.Duration(count)*k.Multiplication(s.Count) - k.twoBlocksSave(s)
	return fixed + Pipelined(busy, s.Count, 3*k.Width()) + k.crowding(s, count)
}

// crowding returns what the job's other groups add to a group of so many multiplications. They fill
// the room that it leaves on the card, so the kernel that needs least of it wins, and not the one that would end first alone.
func (k *Kernel) crowding(s batch.Shape, multiplications int) time.Duration {
	others := min(s.Beside, card.BulkStreams-1)
	return k.timeOf(others * k.speed.Share * float64(multiplications) * float64(s.Count) / float64(k.places()))
}

// Pipelined returns the time of n items that keep a card busy for so long, and have so many bytes each to copy.
func Pipelined(busy time.Duration, n, itemBytes int) time.Duration {
	host := time.Duration(float64(n) * float64(itemBytes) / cost.HostRate * float64(time.Second))
	// The shorter of the two is hidden behind the longer, but for the pipeline's ends and some contention.
	shorter := min(busy, host)
	return cost.Chunk + max(busy, host) + min(shorter, cost.PipelineEnds+time.Duration(cost.Contention*float64(shorter)))
}

// LadderMultiplications returns how many multiplications an exponentiation takes as long as.
func (k *Kernel) LadderMultiplications(s batch.Shape) int {
	if s.Op == batch.ModMul {
		return 0
	}
	if k.rightToLeft {
		return s.ExpBits
	}
	window := k.window(s)
	multiplications := 1<<window + (round.DivUp(s.ExpBits, window)-1)*(window+1)
	switch {
	case k.slides(s):
		return s.ExpBits + slidingMultiplications(s.ExpBits, window)
	case k.deals(s):
		return int(k.dealSlowdown * float64(multiplications))
	}
	return multiplications
}

func (k *Kernel) deals(s batch.Shape) bool  { return k.Ring > 0 && s.SecretExponent() }
func (k *Kernel) slides(s batch.Shape) bool { return k.Slides && s.OneExponent && !s.SecretExponent() }

// window returns the size of a digit that needs the least work, or 0 for ModMul.
func (k *Kernel) window(s batch.Shape) int {
	// What reading one entry costs, as a share of a multiplication.
	var read float64
	widest := WidestWindow
	switch {
	case s.Op == batch.ModMul:
		return 0
	case k.deals(s):
		widest = bits.Len(uint(k.Dealt)) - 1
	case s.SecretExponent():
		read = cost.TableReadBits / float64(k.Bits)
	}
	work := func(window int) float64 {
		if k.slides(s) {
			return float64(slidingMultiplications(s.ExpBits, window))
		}
		entries := float64(int(1) << window)
		return entries + float64(round.DivUp(s.ExpBits, window)-1)*(float64(window)+1+read*entries)
	}
	best := 1
	for window := 2; window <= widest; window++ {
		if work(window) < work(best) {
			best = window
		}
	}
	return best
}
