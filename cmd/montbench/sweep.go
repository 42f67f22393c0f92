package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	// The most bytes in an operand of a full batch, with a GPU and without.
	fullBytesOnGPU, fullBytesOnCPU = 256 << 20, 32 << 20
	never                          = time.Duration(math.MaxInt64)
)

// sweep measures batches that differ only in their count.
type sweep struct {
	*grid
	bench
	chosen  lineup
	shape   montgomery.Shape
	modulus string

	// itemTime holds each library's rough time for an item on one core.
	itemTime map[*contender]time.Duration
	// tooSlow holds the count at which a series passed the limit in a form.
	tooSlow map[[2]string]int
}

func (s *sweep) run(ctx context.Context, counts []int) {
	s.itemTime, s.tooSlow = map[*contender]time.Duration{}, map[[2]string]int{}
	counts = slices.Clone(counts)
	for i, n := range counts {
		if n == full {
			counts[i] = s.fullCount()
		}
	}
	slices.Sort(counts)
	for _, count := range slices.Compact(counts) {
		w := &workload{Shape: s.shapeOf(formPacked, count), oneExponent: s.oneExponent, checks: s.checks}
		libraries := map[*contender]report.Row{}
		for _, form := range s.forms {
			for _, c := range s.chosen {
				// The libraries have one form, so they are timed once and shown beside each.
				row, known := libraries[c]
				if !known {
					row = s.row(ctx, w, c, form)
				}
				if c.engine == nil {
					libraries[c] = row
				}
				row.Panel = s.panel(form)
				s.add(row)
			}
		}
	}
}

func (s *sweep) panel(form string) report.Panel {
	variant := fmt.Sprintf("modulus=%s/form=%s", s.modulus, form)
	if s.oneExponent {
		variant = "one-exponent/" + variant
	}
	if s.op == montgomery.OpModExp && s.shape.ExponentBits != s.shape.ModulusBits {
		variant = fmt.Sprintf("exponent=%d/%s", s.shape.ExponentBits, variant)
	}
	return report.Panel{Suite: s.suite, Bits: s.shape.ModulusBits, Variant: variant, Unit: "items"}
}

func (s *sweep) shapeOf(form string, count int) montgomery.Shape {
	shape := s.shape
	shape.Count = count
	if form == formSecret {
		shape.Operation = montgomery.OpModExpSecret
	}
	return shape
}

func (s *sweep) row(ctx context.Context, w *workload, c *contender, form string) report.Row {
	row := report.Row{Panel: s.panel(form), Count: w.Count, Series: c.name, Role: c.role}
	shape, key := s.shapeOf(form, w.Count), [2]string{c.name, form}
	if at, ok := s.tooSlow[key]; ok {
		row.Note = fmt.Sprintf("left out: passed the limit at %d", at)
		return row
	}
	trial := w.trial(c, shape.Operation, c.engine == nil || form == formInts)
	s.announce(row)
	if c.engine == nil {
		row.Device, row.Kernel, trial.Predicted = "CPU", c.library.Name+" on big.Int", s.predict(c, shape)
		row = s.budget.Row(ctx, row, trial)
	} else {
		row = s.measurePlanned(ctx, row, c, shape, 1, trial)
	}
	if row.Note == s.budget.TooSlow() {
		s.tooSlow[key] = w.Count
	}
	return row
}

// predict serves only to size and to leave out batches. No figure comes from it.
func (s *sweep) predict(c *contender, shape montgomery.Shape) time.Duration {
	if c.engine != nil {
		return c.estimate(shape)
	}
	if _, ok := s.itemTime[c]; !ok {
		s.itemTime[c] = probe(oracleFunc(c.library, s.op), shape)
	}
	return onEachCore(s.itemTime[c], shape.Count)
}

// probe times a library on one item, scaling up from an exponent of at most 128 bits.
func probe(f bigref.Func, shape montgomery.Shape) time.Duration {
	g, yBits, scale := bigref.NewGenerator(0), shape.ModulusBits, 1.0
	if shape.Operation != montgomery.OpModMul {
		yBits = min(shape.ExponentBits, 128)
		scale = float64(shape.ExponentBits) / float64(yBits)
	}
	x, y, m := g.Uniform(shape.ModulusBits-1), g.Uniform(yBits), g.Uniform(shape.ModulusBits)
	m.SetBit(m, 0, 1)
	best := never
	for range 3 {
		start := time.Now()
		f(x, y, m)
		best = min(best, time.Since(start))
	}
	return time.Duration(float64(best) * scale)
}

func (s *sweep) quickest(rivals lineup, shape montgomery.Shape) time.Duration {
	best := never
	for _, c := range rivals {
		best = min(best, s.predict(c, shape))
	}
	return best
}

// fullCount returns the count that keeps the quickest chosen contender busy for
// about --fill, in whole waves of the chip.
func (s *sweep) fullCount() int {
	// An automatic engine may not have set up the kernel that it will come to use.
	rivals := s.all.without(func(c *contender) bool {
		return !slices.ContainsFunc(s.chosen, func(chosen *contender) bool { return chosen == c || chosen.mayPick(c) })
	})
	takes := func(count int) time.Duration { return s.quickest(rivals, s.shapeOf(s.forms[0], count)) }

	onGPU := slices.ContainsFunc(rivals, func(c *contender) bool { return c.config.Backend == montgomery.CUDA })
	waves, room := cpuWaves(), fullBytesOnCPU
	if onGPU {
		waves, room = gpuWaves(s.shape.ModulusBits, takes), fullBytesOnGPU
	}
	most := room / (max(s.shape.ModulusBits, s.shape.ExponentBits, 512) / 8)
	for len(waves) > 1 && (waves[0] > most || takes(waves[0]) > s.fill*5/2) {
		waves = waves[1:]
	}
	wave := waves[0]
	return wave * (1 + sort.Search(most/wave-1, func(i int) bool { return takes((i+1)*wave) >= s.fill }))
}

// cpuWaves starts with eight vector lanes on each core, and halves that down to one item.
func cpuWaves() (waves []int) {
	for wave := 8 * cores(); wave > 0; wave /= 2 {
		waves = append(waves, wave)
	}
	return waves
}

// gpuWaves returns counts that fill the GPUs, the largest first. That one is a whole number of waves
// for every kernel. A smaller one must hold all of Warp's blocks, and be predicted to lose no speed.
func gpuWaves(bits int, takes func(count int) time.Duration) []int {
	perMultiprocessor := []int{384, 128, 32}
	if bits > 8192 {
		perMultiprocessor = append(perMultiprocessor, 16)
	}
	rate := func(count int) float64 { return float64(count) / takes(count).Seconds() }
	waves := []int{768 * multiprocessors()}
	for _, items := range perMultiprocessor {
		if wave := items * multiprocessors(); rate(wave) > 0.9*rate(waves[0]) {
			waves = append(waves, wave)
		}
	}
	return waves
}
