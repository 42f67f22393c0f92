package batch

import (
	"math/big"
	"slices"
	"sync"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/round"
)

// Form is what the groups of different calls must share to run as one job. It has lengths and no values:
// for secrets the widths, and otherwise the classes that the lengths fall into.
type Form struct {
	op                    Op
	public                Public
	even, square, interim bool
	// These are the bytes of each operand and of a result.
	x, y, m, out int
}

// Form returns the group's.
func (g *Group) Form() Form {
	modBits, expBits := g.ModBits, g.ExpBits
	if g.Op != ModExpSecret {
		k := g.kind()
		modBits = SizeClasses[k.sizeClass]
		expBits = 1 << k.expClass
	}
	f := Form{op: g.Op, public: g.Public, even: g.Even, square: g.Square, interim: g.Job.Interim}
	f.x = Words(modBits) * wordBytes
	f.m = round.DivUp(modBits, 8)
	f.out = f.m
	switch g.Op {
	case ModExp, ModExpSecret:
		f.y = max(1, round.DivUp(expBits, 8))
	case ModMul:
		f.y = f.x
	case Jacobi:
		f.out = 1
	case ModInverse, GCD:
	}
	return f
}

// ItemBytes returns what an item takes in a [Parcel].
func (f Form) ItemBytes() int { return f.x + f.y + f.m + f.out }

// Parcel is a copy of some valid items, with room for their results. So its job may outlast the call that they came from.
type Parcel struct {
	pool         *sync.Pool
	data         []byte
	words        []big.Word
	x, y, m, out Column
	// noInverse has the positions of the items that have no result.
	noInverse []int
}

// The pools hold only zeros. Each has parcels of like sizes.
var ofOneCall, ofManyCalls sync.Pool

func newParcel(pool *sync.Pool, f Form, n int) *Parcel {
	p, found := pool.Get().(*Parcel)
	if !found {
		p = &Parcel{pool: pool}
	}
	p.data = memory.Resized(p.data, n*f.ItemBytes())
	p.words = memory.Resized(p.words, Words(8*max(f.x, f.y)))
	rest := p.data
	for _, c := range []struct {
		column *Column
		width  int
	}{{&p.x, f.x}, {&p.y, f.y}, {&p.m, f.m}, {&p.out, f.out}} {
		*c.column = Column{Data: rest[:n*c.width], Width: c.width}
		rest = rest[n*c.width:]
	}
	return p
}

// Release wipes the parcel, which may not be used again.
func (p *Parcel) Release() {
	clear(p.data)
	clear(p.words)
	p.noInverse = nil
	p.pool.Put(p)
}

// Parcel copies the group's items, which have a form.
func (g *Group) Parcel(f Form) *Parcel {
	p := newParcel(&ofOneCall, f, g.Count)
	a := g.Access()
	x, m := a.X, a.M
	if g.Op == GCD {
		x, m = a.GCDX, a.GCDY
	}
	for k := range g.Count {
		p.load(&p.x, k, x)
		p.load(&p.m, k, m)
		if f.y > 0 {
			p.load(&p.y, k, a.Y)
		}
	}
	return p
}

func (p *Parcel) load(to *Column, k int, number func(dst []big.Word, k int)) {
	words := p.words[:Words(8*to.Width)]
	number(words, k)
	bytesFromWords(to.bytes(k), words)
}

// Deliver stores a parcel's results as those of the group that it was copied from.
func (g *Group) Deliver(p *Parcel) {
	a := g.Access()
	words := p.words[:Words(8*p.out.Width)]
	for k, item := range g.Items {
		if slices.Contains(p.noInverse, k) {
			g.Job.NoInverse(item)
			continue
		}
		p.out.Load(words, k)
		a.Store(k, words)
	}
	g.Job.Advance(g.Count)
}

// RunParcels has `run` compute some parcels of one form as a single job.
func RunParcels(f Form, each []*Parcel, run func(*Job) ([]Failure, error)) error {
	n := 0
	for _, p := range each {
		n += p.out.Len()
	}
	all := newParcel(&ofManyCalls, f, n)
	defer all.Release()
	first := 0
	for _, p := range each {
		copy(all.x.Data[first*f.x:], p.x.Data)
		copy(all.y.Data[first*f.y:], p.y.Data)
		copy(all.m.Data[first*f.m:], p.m.Data)
		first += p.out.Len()
	}
	job := &Job{Op: f.op, Public: f.public, Interim: f.interim, X: all.x, M: all.m, Out: all.out}
	if f.y > 0 {
		job.Y = all.y
	}
	failures, err := run(job)
	if err != nil {
		return err
	}
	first = 0
	for _, p := range each {
		copy(p.out.Data, all.out.Data[first*f.out:])
		end := first + p.out.Len()
		for ; len(failures) > 0 && failures[0].Index < end; failures = failures[1:] {
			p.noInverse = append(p.noInverse, failures[0].Index-first) // valid items can fail in no other way
		}
		first = end
	}
	return nil
}
