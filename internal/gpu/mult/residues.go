package mult

import (
	"math/big"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// constantsRun is how many items' constants are interleaved, as kernels/tensor/rns.cuh says.
const constantsRun = 16

// residues is the form of Tensor's kernels, which multiply in a residue number system that package rns builds.
type residues struct {
	systems *rns.Cache
	// repairer, if not nil, lets the kernel serve a secret modulus for each item.
	repairer *Kernel
}

// overhead has conversions whose time grows with the square of the size.
func (r residues) overhead(k *Kernel, s batch.Shape) (multiplications int, fixed, busy time.Duration) {
	multiplications = 2
	fixed = time.Duration(cost.ConvertChunk.At(k.Residues))
	perItem := cost.ConvertItem.At(k.Residues)
	if k.Square {
		multiplications += 3
		perItem *= cost.ConvertSquare
	}
	if s.SecretModulus() && !s.OneModulus && r.repairer != nil {
		few := s
		few.Count = kernels.Repairs
		fixed += r.repairer.Predict(few)
	}
	if s.SecretModulus() && s.OneModulus && s.PerItem == 0 { // only a key keeps its matrices
		fixed += time.Duration(cost.FitSystem.At(k.Residues))
	}
	if !s.OneModulus {
		fixed += time.Duration(cost.PrepareChunk.At(k.Residues))
		perItem += cost.PrepareItem.At(k.Residues)
	}
	return multiplications, fixed, time.Duration(perItem * float64(s.Count) / float64(k.Card.Multiprocessors))
}

// converters are the kernels of kernels/tensor/convert.cu.
type converters struct{ encode, decode card.Function }

func (r residues) load(l *card.Loader, k *Kernel) func(schedule) Multiplier {
	convert := converters{
		encode: l.Function(k.Converter(), "encode").WithoutShared(),
		decode: l.Function(k.Converter(), "decode"),
	}
	var moduli moduliKernels
	if !k.Folded {
		moduli = loadModuli(l, k, r.repairer)
	}
	return func(s schedule) Multiplier {
		size := rns.Size{K: k.Residues, Bits: k.Bits, Square: k.Square, Narrow: k.Narrow, Chunk: k.Chunk}
		m := onResidues{schedule: s, converters: convert, moduli: moduli, size: size}
		m.chooseSystem(r.systems)
		return m
	}
}

type onResidues struct {
	schedule
	converters
	moduli moduliKernels
	size   rns.Size
	// fitted says that the primes are chosen for the one modulus.
	fitted bool
	// system has the tables, unless they are made for each chunk.
	system *rns.System
}

func (m *onResidues) chooseSystem(cache *rns.Cache) {
	folded := m.kernel.Folded
	m.fitted = folded || m.Op == batch.ModExpSecret && m.OneModulus
	switch {
	case folded && !m.SecretModulus():
		m.system = cache.Folded(m.size, m.publicModulus())
	case m.fitted:
	case m.OneModulus:
		m.system = cache.General(m.size, m.publicModulus())
	default:
		m.system = cache.General(m.size, big.NewInt(1))
	}
}

// rowModulus returns the one modulus, or for pairs its root, in as many words as a row has.
func (m *onResidues) rowModulus() []big.Word {
	column := m.Modulus
	if m.size.Square {
		column = m.Root
	}
	number := make([]big.Word, batch.Words(m.size.RowBits()))
	column.Load(number, 0)
	return number
}

func (m *onResidues) publicModulus() *big.Int { return new(big.Int).SetBits(m.rowModulus()) }

// MayDecline is true where one of the primes may divide a modulus.
func (m onResidues) MayDecline() bool { return !m.OneModulus }

func (m onResidues) Place(l *card.Layout, o Operands, widest int) Ladder {
	m.schedule = m.within(widest)
	slot, padded := m.size.Rows()*m.size.ValueBytes(), m.padded(o.Count)
	ladder := &residueLadder{onResidues: m, operands: o}
	ladder.tables = l.Input(m.size.Offsets().End)
	ladder.powers = ladder.tables.From(m.size.Offsets().Powers)
	if !m.OneModulus {
		ladder.powers = l.Scratch(2 * o.M.Width * o.Count)
	}
	if !m.kernel.Folded {
		ladder.constants = l.Scratch(slot * constantsRun * round.DivUp(padded, constantsRun))
	}
	ladder.table = l.Scratch(slot * padded * m.slots())
	ladder.placeList(l, o.Y)
	if m.SecretModulus() && !m.OneModulus {
		ladder.repair = m.moduli.placeRepair(l, m.Problem, o)
	}
	return ladder
}

type residueLadder struct {
	onResidues
	operands Operands
	// tables is the system's. powers has R and R² for each modulus, and constants each item's
	// -1/N and N, unless the matrices hold those. table has the items' slots.
	tables, powers, constants, table card.Region
	repair                           *repair
}

func (l *residueLadder) Prepare() {
	l.prepareList(l.operands.Y)
	tables := l.tables.Bytes()
	if l.system != nil {
		copy(tables, l.system.Tables)
		if l.OneModulus && !l.fitted {
			l.system.Powers(l.powers.Bytes(), l.operands.M.Number(0))
		}
		return
	}
	secret := l.rowModulus()
	defer clear(secret)
	if l.Systems != nil {
		l.Systems.Fit(tables, l.size, l.kernel.Folded, secret)
	} else {
		rns.Fit(tables, l.size, l.kernel.Folded, secret)
	}
}

func (l *residueLadder) Enter(q *card.Queue) {
	o := l.operands
	if !l.OneModulus {
		prepare := l.moduli.prepare
		q.Launch(prepare, prepare.Covering(l.kernel.ModulusLanes()*o.Count), 0, l.powers.Arg(), o.M.Arg(), l.tables.Arg(), uint64(o.Count))
	}
	var factors card.Region
	if l.Op == batch.ModMul {
		factors = o.Y.Region
	}
	// A thread that encodes several items of one modulus works out its constants once.
	run := min(8, round.DivUp(o.Count, 1024))
	l.convert(q, l.encode, 2*l.size.K*round.DivUp(o.Count, run),
		l.table.Arg(), l.constants.Arg(), o.X.Arg(), factors.Arg(), o.M.Arg(), l.powers.Arg(), l.tables.Arg(),
		uint64(o.Count), o.X.stride(), o.Y.stride(), o.M.stride(), uint64(l.slots()), uint64(l.size.Rows()), uint64(run))
	if l.repair != nil {
		l.repair.compute(q, l.constants)
	}
}

// Follow gives the kernel the constants in place of the moduli, which it does not need.
func (l *residueLadder) Follow(q *card.Queue) {
	o := l.operands
	o.M.Region = l.constants
	l.follow(q, l.kernel.spread(o.Count), o, l.table, l.tables.From(l.size.Offsets().Multiplier))
}

func (l *residueLadder) Leave(q *card.Queue) {
	o := l.operands
	var root card.Region
	if l.size.Square {
		root = l.tables.From(l.size.Offsets().Root)
	}
	l.convert(q, l.decode, warpThreads*o.Count,
		o.Z.Arg(), l.table.Arg(), l.constants.Arg(), o.M.Arg(), root.Arg(), l.tables.Arg(), l.radix(),
		uint64(o.Count), o.M.stride(), uint64(l.slots()), uint64(l.size.Rows()))
	if l.repair != nil {
		l.repair.apply(q)
	}
}

func (l *residueLadder) radix() uint64 { return l.tables.From(l.size.Offsets().Radix).Arg() }

// convert launches a converter on so many threads, and adds the two arguments that each ends with.
func (l *residueLadder) convert(q *card.Queue, k card.Function, threads int, args ...uint64) {
	q.Launch(k, k.Covering(threads), 0, append(args, uint64(l.size.Bits/32), uint64(l.size.K))...)
}
