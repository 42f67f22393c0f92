package cpu

import (
	"context"
	"crypto/subtle"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/memory"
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

// wipedBuffers holds only zeros. A server makes hundreds of batches a second.
var wipedBuffers = sync.Pool{New: func() any { return new([]byte) }}

// columns lends columns of zeros, until giveBack wipes them all.
type columns []*[]byte

func (c *columns) borrow(count, width int) batch.Column {
	buffer := wipedBuffers.Get().(*[]byte)
	*buffer = memory.Resized(*buffer, count*width)
	*c = append(*c, buffer)
	return batch.Column{Data: *buffer, Width: width}
}

func (c *columns) giveBack() {
	for _, buffer := range *c {
		clear(*buffer)
		wipedBuffers.Put(buffer)
	}
}

// RootsAsOneCall has `run` compute the items of some calls with one key.
func RootsAsOneCall(calls []*RootsCall, run func(*RootsCall) error) error {
	items, first := itemsOf(calls), calls[0].Job
	var lent columns
	defer lent.giveBack()
	given, found := lent.borrow(len(items), first.M.Width), lent.borrow(len(items), first.M.Width)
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
	var lent columns
	defer lent.giveBack()
	powers := lent.factorsJob(calls[0].Key.Factors.Shape(len(items)))
	check := lent.checkJob(calls[0].Job, len(items))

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

// factorsJob returns one that raises each item's residues in place.
func (c *columns) factorsJob(s batch.Shape) *batch.Job {
	residues := c.borrow(s.Count, s.ModBits/8)
	return &batch.Job{
		Op: batch.ModExpSecret, PerResult: s.PerItem,
		X: residues, Y: c.borrow(s.Count, s.ExpBits/8), M: c.borrow(s.Count, s.ModBits/8), Out: residues,
	}
}

// checkJob returns one for n public operations with keys as long as a job's.
func (c *columns) checkJob(public *batch.Job, n int) *batch.Job {
	width := public.M.Width
	return &batch.Job{
		Op: public.Op, Public: public.Public, Interim: true,
		X: c.borrow(n, width), Y: c.borrow(n, public.Y.Width), M: c.borrow(n, width), Out: c.borrow(n, width),
	}
}

// rightEnd returns the last bytes of a slot, which a shorter number fills.
func rightEnd(c batch.Column, i, width int) []byte { return at(c, i)[c.Width-width:] }
