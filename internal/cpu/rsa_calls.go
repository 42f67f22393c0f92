package cpu

import (
	"context"
	"crypto/subtle"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

// RootsCall is one call of RSA's private operation. Its job describes the public one, and gets the roots.
type RootsCall struct {
	Job *batch.Job
	Key *batch.CRT
	// Wrong has the items whose root failed the check.
	Wrong []int
}

// callItem is an item of one of several calls.
type callItem struct {
	*RootsCall
	index int
}

func itemsOf(calls []*RootsCall) []callItem {
	items := make([]callItem, 0, len(calls))
	for _, c := range calls {
		for i := range c.Job.Len() {
			items = append(items, callItem{c, i})
		}
	}
	return items
}

func (c callItem) given() []byte { return at(c.Job.X, c.index) }

// finish stores a root if it is right.
func (c callItem) finish(root []byte, right bool) {
	if right {
		copy(at(c.Job.Out, c.index), root)
	} else {
		c.Wrong = append(c.Wrong, c.index)
	}
}

// RootsAsOneCall has `run` compute the items of some calls with one key.
func RootsAsOneCall(calls []*RootsCall, run func(*RootsCall) error) error {
	items, first := itemsOf(calls), calls[0].Job
	given, found := newColumn(len(items), first.M.Width), newColumn(len(items), first.M.Width)
	defer wipe(given, found)
	for k, item := range items {
		copy(at(given, k), item.given())
	}
	all := &RootsCall{Job: &batch.Job{Op: first.Op, Public: first.Public, X: given, Y: first.Y, M: first.M, Out: found}, Key: calls[0].Key}
	if err := run(all); err != nil {
		return err
	}
	wrong := make([]bool, len(items))
	for _, k := range all.Wrong {
		wrong[k] = true
	}
	for k, item := range items {
		item.finish(at(found, k), !wrong[k])
	}
	return nil
}

// RootsOfManyKeys computes calls whose keys have equal lengths. The host reduces and recombines,
// each item by its own key. It has `run` find the powers, as jobs with a modulus for each item.
func RootsOfManyKeys(ctx context.Context, calls []*RootsCall, run func(*batch.Job) error) error {
	items := itemsOf(calls)
	powers := newFactorsJob(calls[0].Key.Factors.Shape(len(items)))
	defer wipe(powers.X, powers.Y, powers.M)
	check := newCheckJob(calls[0].Job, len(items))
	defer wipe(check.X, check.Out)

	// Words for a map's input, and then for its scratch. Recombining needs the most of that.
	primes := powers.PerResult
	inputs := max(nat.WordsFor(check.M.Width), primes*nat.WordsFor(powers.M.Width))
	room := inputs + calls[0].Key.Recombine.ScratchWords()
	err := eachItem(ctx, len(items), room, func(k int, words []uint64) {
		given := words[:nat.WordsFor(check.M.Width)]
		nat.LoadWords(given, items[k].given())
		for j, f := range items[k].Key.Factors {
			f.Reduce.Apply(rightEnd(powers.X, k*primes+j, f.Modulus.Width), given, words[inputs:])
			copy(rightEnd(powers.Y, k*primes+j, f.Exponent.Width), f.Exponent.Data)
			copy(rightEnd(powers.M, k*primes+j, f.Modulus.Width), f.Modulus.Data)
		}
	})
	if err != nil {
		return err
	}
	if err := run(powers); err != nil {
		return err
	}
	err = eachItem(ctx, len(items), room, func(k int, words []uint64) {
		m := &items[k].Key.Recombine
		each := m.Inputs / primes
		for j := range primes {
			nat.LoadWords(words[j*each:][:each], at(powers.Out, k*primes+j))
		}
		m.Apply(at(check.X, k), words[:m.Inputs], words[inputs:])
		copy(at(check.Y, k), items[k].Job.Y.Data)
		copy(at(check.M, k), items[k].Job.M.Data)
	})
	if err != nil {
		return err
	}
	if err := run(check); err != nil {
		return err
	}
	for k, item := range items {
		item.finish(at(check.X, k), subtle.ConstantTimeCompare(at(check.Out, k), item.given()) == 1)
	}
	return nil
}

// newFactorsJob returns one that raises each item's residues in place.
func newFactorsJob(s batch.Shape) *batch.Job {
	residues := newColumn(s.Count, s.ModBits/8)
	return &batch.Job{
		Op: batch.ModExpSecret, PerResult: s.PerItem,
		X: residues, Y: newColumn(s.Count, s.ExpBits/8), M: newColumn(s.Count, s.ModBits/8), Out: residues,
	}
}

// newCheckJob returns one for n public operations with keys as long as a job's.
func newCheckJob(public *batch.Job, n int) *batch.Job {
	width := public.M.Width
	return &batch.Job{
		Op: public.Op, Public: public.Public, Interim: true,
		X: newColumn(n, width), Y: newColumn(n, public.Y.Width), M: newColumn(n, width), Out: newColumn(n, width),
	}
}

// rightEnd returns the last bytes of a slot, which a shorter number fills.
func rightEnd(c batch.Column, i, width int) []byte { return at(c, i)[c.Width-width:] }
