package batch

import (
	"context"
	"math/bits"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
)

// SizeClasses are the modulus lengths, in bits, at which one group ends and the
// next begins. Every kernel's size is one of them.
var SizeClasses = []int{256, 512, 768, 1024, 1280, 1536, 2048, 2560, 3072, 3584, 4096, 5120, 6144, 8192, 12288, 16384, 24576, MaxModulusBits}

// Items are examined in runs of this many.
const splitGrain = 4096

// Split is a validated job.
type Split struct {
	Groups []*Group
	// Failures is in order of index.
	Failures []Failure
	// Inverses counts the inverses that were computed for negative exponents.
	Inverses int
}

// HideBases makes the groups of a ModExp, whose exponents and moduli are public, those of ModExpSecret.
func (s Split) HideBases() {
	for _, g := range s.Groups {
		g.Op = ModExpSecret
		g.Public = Public{Exponent: true, Modulus: true}
		g.Job.Op = g.Op
		g.Job.Public = g.Public
	}
}

// SideBySide tells each of a job's groups how much work the others have.
func SideBySide(groups []*Group) {
	work := func(g *Group) float64 {
		return float64(g.Count) * float64(g.ModBits) * float64(g.ModBits) * float64(1+g.ExpBits)
	}
	var total float64
	for _, g := range groups {
		total += work(g)
	}
	for _, g := range groups {
		g.Beside = (total - work(g)) / max(1, work(g))
	}
}

// kind is what the items of a group have in common.
type kind struct {
	sizeClass, expClass int
	even                bool
}

func kindOf(modBits, expBits int, even bool) kind {
	sizeClass, _ := slices.BinarySearch(SizeClasses, modBits)
	return kind{sizeClass, ExponentClass(expBits), even}
}

// ExponentClass is the same for exponents that are within a factor of two in length, or short.
func ExponentClass(expBits int) int { return bits.Len(uint(max(expBits, 32) - 1)) }

func (g *Group) kind() kind { return kindOf(g.ModBits, g.ExpBits, g.Even) }

// Split validates every item and groups the good ones.
func (j *Job) Split(ctx context.Context, limits Limits) (Split, error) {
	if err := j.studyModuli(ctx, limits); err != nil {
		return Split{}, err
	}
	if err := j.invertBases(ctx, limits); err != nil {
		return Split{}, err
	}
	all := SharedIndices(j.Len())
	if len(all) <= splitGrain {
		return j.splitPart(all, 0, len(all), limits), ctx.Err()
	}
	if j.M.Shared() {
		if split, ok := j.splitAlike(all, 0, len(all), limits); ok {
			return split, nil
		}
	}
	parts := make([]Split, (j.Len()+splitGrain-1)/splitGrain)
	err := parallel.For(ctx, j.Len(), splitGrain, func(lo, hi int) { parts[lo/splitGrain] = j.splitPart(all, lo, hi, limits) })
	if err != nil {
		return Split{}, err
	}
	return merge(parts, all), nil
}

func (j *Job) splitPart(all []int, lo, hi int, limits Limits) Split {
	if part, ok := j.splitAlike(all, lo, hi, limits); ok {
		return part
	}
	return j.splitRange(all, lo, hi, limits)
}

func (j *Job) splitRange(all []int, lo, hi int, limits Limits) Split {
	var (
		part    Split
		current *Group
		last    kind
	)
	for i := lo; i < hi; i++ {
		modBits, expBits, err := j.measure(i, limits)
		if err == nil && j.HasInverses() && j.Y.negative(i) && j.inverse(i) == nil {
			err = ErrNoInverse
		}
		if err != nil {
			part.Failures = append(part.Failures, Failure{i, err})
			continue
		}
		if j.inverse(i) != nil {
			part.Inverses++
		}
		if k := kindOf(modBits, expBits, !j.Op.FindsGCD() && !j.M.odd(i)); current == nil || k != last {
			at := slices.IndexFunc(part.Groups, func(g *Group) bool { return g.kind() == k })
			if at < 0 {
				at = len(part.Groups)
				part.Groups = append(part.Groups, j.newGroup(modBits, k.even))
			}
			current, last = part.Groups[at], k
		}
		current.Items = withItem(current.Items, all, i)
		current.Count++
		current.widen(modBits, modBits, expBits)
	}
	return part
}

func (j *Job) newGroup(modBits int, even bool) *Group {
	g := &Group{Job: j, MinModBits: modBits, Even: even}
	g.Shape = Shape{Op: j.Op, OneModulus: j.M.Shared(), OneExponent: j.Y.Shared(), Square: j.Root.Len() > 0, Public: j.Public}
	if g.SecretModulus() {
		g.MinModBits = 1
	}
	return g
}

func (g *Group) widen(minModBits, modBits, expBits int) {
	g.MinModBits, g.ModBits, g.ExpBits = min(g.MinModBits, minModBits), max(g.ModBits, modBits), max(g.ExpBits, expBits)
}

// merge joins the splits of consecutive ranges.
func merge(parts []Split, all []int) Split {
	var whole Split
	index := map[kind]int{}
	var runs [][][]int
	for _, part := range parts {
		whole.Failures = append(whole.Failures, part.Failures...)
		whole.Inverses += part.Inverses
		for _, g := range part.Groups {
			at, ok := index[g.kind()]
			if !ok {
				at = len(runs)
				index[g.kind()], whole.Groups, runs = at, append(whole.Groups, g), append(runs, nil)
			}
			whole.Groups[at].widen(g.MinModBits, g.ModBits, g.ExpBits)
			runs[at] = append(runs[at], g.Items)
		}
	}
	for at, g := range whole.Groups {
		g.Items = all
		if len(runs) > 1 || len(whole.Failures) > 0 {
			g.Items = slices.Concat(runs[at]...)
		}
		g.Count = len(g.Items)
	}
	return whole
}
