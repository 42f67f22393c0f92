package cpu

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/ifma"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

var opNames = map[batch.Op]string{batch.ModExp: "exp", batch.ModMul: "mul", batch.ModExpSecret: "secret"}

// servings lists every kernel with every operation that it serves.
var servings = []struct {
	name   string
	kernel *kernel
	op     batch.Op
}{
	{"big/mul", mathBig, batch.ModMul}, {"big/exp", mathBig, batch.ModExp},
	{"words/exp", portableMont, batch.ModExp}, {"words/secret", portableMont, batch.ModExpSecret},
	{"coarse/mul", ifmaCoarse, batch.ModMul}, {"coarse/exp", ifmaCoarse, batch.ModExp}, {"coarse/secret", ifmaCoarse, batch.ModExpSecret},
	{"fine/mul", ifmaFine, batch.ModMul}, {"fine/exp", ifmaFine, batch.ModExp}, {"fine/secret", ifmaFine, batch.ModExpSecret},
}

// NeedIFMA skips a test that the processor cannot run.
func NeedIFMA(t testing.TB) {
	if !ifma.Available() {
		need.Or(t, "ifma", errors.New("the processor has no AVX-512 IFMA, or the build or GODEBUG turns it off"))
	}
}

func (k *kernel) need(t testing.TB) {
	if k == ifmaCoarse || k == ifmaFine {
		NeedIFMA(t)
	}
}

func eachServing(t *testing.T, test func(t *testing.T, k *kernel, op batch.Op)) {
	for _, s := range servings {
		t.Run(s.name, func(t *testing.T) {
			s.kernel.need(t)
			test(t, s.kernel, s.op)
		})
	}
}

// random returns n odd numbers of exactly the given length.
func random(rng *rand.Rand, n, bits int) []*big.Int {
	all := make([]*big.Int, n)
	for i := range all {
		words := make([]big.Word, batch.Words(bits)+1)
		for w := range words {
			words[w] = big.Word(rng.Uint64())
		}
		x := new(big.Int).SetBits(words)
		all[i] = x.SetBit(x.Rsh(x, uint(x.BitLen()-bits)), 0, 1)
	}
	return all
}

// varied returns n numbers of up to the given length: random ones, 2^k - 1 and 2^k, long and short.
func varied(rng *rand.Rand, n, bits int) []*big.Int {
	all := random(rng, n, bits)
	for _, x := range all[1:] {
		switch one := big.NewInt(1); rng.IntN(4) {
		case 0:
			x.Sub(x.Lsh(one, uint(bits)), one)
		case 1:
			x.Lsh(one, uint(bits-1))
		}
		x.Rsh(x, uint([]int{0, 0, rng.IntN(bits), bits - 1, bits}[rng.IntN(5)]))
	}
	return all
}

func packed(numbers []*big.Int) batch.Column {
	c := batch.Column{Width: 1}
	for _, x := range numbers {
		c.Width = max(c.Width, (x.BitLen()+7)/8)
	}
	for _, x := range numbers {
		c.Data = append(c.Data, x.FillBytes(make([]byte, c.Width))...)
	}
	return c
}

// groupOf puts all the items in one group of packed numbers, however their lengths differ.
func groupOf(op batch.Op, x, y, m []*big.Int) *batch.Group {
	job := &batch.Job{Op: op, X: packed(x), Y: packed(y), M: packed(m)}
	job.Out = batch.Column{Data: make([]byte, len(x)*job.M.Width), Width: job.M.Width}
	g := &batch.Group{Job: job, MinModBits: 1, Even: m[0].Bit(0) == 0}
	g.Shape = batch.Shape{Op: op, Count: len(x), ModBits: 8 * job.M.Width, OneModulus: len(m) == 1, OneExponent: len(y) == 1}
	if op != batch.ModMul {
		g.ExpBits = 8 * job.Y.Width
	}
	for i := range x {
		g.Items = append(g.Items, i)
	}
	return g
}

func requireResults(t testing.TB, g *batch.Group) {
	t.Helper()
	access, out := g.Access(), g.Job.Out
	for i := range g.Count {
		x, y, m := access.Ints(i)
		want := new(big.Int)
		if g.Op == batch.ModMul {
			want.Mod(want.Mul(x, y), m)
		} else {
			want.Exp(x, y, m)
		}
		if got := new(big.Int).SetBytes(out.Data[i*out.Width:][:out.Width]); got.Cmp(want) != 0 {
			t.Fatalf("item %d of %+v:\nx %x\ny %x\nm %x\nwant %x\n got %x", i, g.Shape, x, y, m, want, got)
		}
	}
}

// Every lane gets moduli of any length below the group's, and bases narrower and wider than they are.
func TestKernels(t *testing.T) {
	eachServing(t, func(t *testing.T, k *kernel, op batch.Op) {
		rng := rand.New(rand.NewPCG(1, 1))
		for _, modBits := range []int{8, 56, 64, 72, 192, 256, 264, 416, 512, 520, 832, 1024, 1040, 2048, 2080, 3072, 4096, 8192} {
			for _, moduli := range []int{1, 19} {
				for _, baseBits := range []int{8, modBits, 2*modBits + 8} {
					m, yBits := varied(rng, moduli, modBits), 8+rng.IntN(1+(1<<26)/(modBits*modBits+1<<16))
					for _, m := range m {
						m.SetBit(m, 0, 1)
					}
					if op == batch.ModMul {
						yBits = modBits
					}
					g := groupOf(op, varied(rng, 19, baseBits), varied(rng, 19, yBits), m)
					require.NoError(t, k.offer(g.Shape).run(t.Context(), g))
					requireResults(t, g)
				}
			}
		}
	})
}

func TestSteppedPowerAgreesWithExp(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(2, 2)), &bigWorker{}
	x, y, odd := varied(rng, 2000, 1300), varied(rng, 2000, 150), varied(rng, 2000, 1100)
	for i := range x {
		if i%2 == 0 {
			y[i].SetInt64(rng.Int64N(150))
		}
		m := odd[i].Lsh(odd[i].SetBit(odd[i], 0, 1), uint(rng.IntN(140)>>rng.IntN(8)))
		want := new(big.Int).Exp(x[i], y[i], m)
		require.Zero(t, want.Cmp(w.powerInParts(x[i], y[i], m)), "%v^%v mod %v", x[i], y[i], m)
		require.Zero(t, want.Cmp(w.power(x[i], y[i], newFolder(m).reduce)), "%v^%v mod %v", x[i], y[i], m)
	}
}

// Left alone, each of these runs would take minutes.
func TestLongestItemIsCancelled(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	x, y, m := random(rng, 1, batch.MaxModulusBits), random(rng, 1, batch.MaxOperandBits), random(rng, 1, batch.MaxModulusBits)
	cancelled := func(t *testing.T, k *kernel, g *batch.Group) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, k.offer(g.Shape).run(ctx, g), context.DeadlineExceeded)
		require.Equal(t, make([]byte, g.Job.Out.Width), g.Job.Out.Data, "the item ran to its end")
	}
	eachServing(t, func(t *testing.T, k *kernel, op batch.Op) {
		if op != batch.ModMul {
			cancelled(t, k, groupOf(op, x, y, m))
		}
	})
	for _, twos := range []uint{1, batch.MaxModulusBits / 2, batch.MaxModulusBits - 1} {
		t.Run(fmt.Sprint("even/", twos), func(t *testing.T) {
			even := new(big.Int).Rsh(m[0], twos)
			cancelled(t, mathBig, groupOf(batch.ModExp, x, y, []*big.Int{even.Lsh(even, twos)}))
		})
	}
}

func TestNoAllocationPerItem(t *testing.T) {
	eachServing(t, func(t *testing.T, k *kernel, op batch.Op) {
		if k == mathBig && op == batch.ModExp {
			t.Skip("big.Int.Exp allocates")
		}
		if info, _ := debug.ReadBuildInfo(); op != batch.ModExpSecret && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			t.Skip("the race detector makes math/big's pool drop buffers")
		}
		const count = 256
		rng := rand.New(rand.NewPCG(4, 4))
		g := groupOf(op, random(rng, count, 1024), random(rng, count, 16), random(rng, count, 512))
		w := k.newWorker(g, nil)
		require.Less(t, testing.AllocsPerRun(1, func() { w.Run(0, count) }), 8.0)
	})
}

func TestPlan(t *testing.T) {
	one := batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: 2048}
	many, secret, tiny := one, one, batch.Shape{Op: batch.ModMul, Count: 1, ModBits: 20}
	long := batch.Shape{Op: batch.ModExp, Count: 1, ModBits: foldingBits, ExpBits: batch.MaxOperandBits}
	many.Count, secret.Op = 10_000, batch.ModExpSecret
	for _, c := range []struct {
		ifma     bool
		shape    batch.Shape
		strategy batch.Strategy
		want     *kernel
	}{
		{true, one, batch.Auto, ifmaFine}, {true, one, batch.Coarse, ifmaCoarse}, {true, secret, batch.Auto, ifmaFine},
		{true, many, batch.Auto, ifmaCoarse}, {true, many, batch.Fine, ifmaFine},
		{true, tiny, batch.Auto, mathBig}, {true, tiny, batch.Fine, ifmaFine},
		{true, one, batch.Warp, nil}, {true, one, batch.Tensor, nil},
		{false, many, batch.Auto, mathBig}, {false, one, batch.Coarse, mathBig}, {false, secret, batch.Auto, portableMont},
		{false, long, batch.Auto, portableMont}, {false, one, batch.Fine, nil},
	} {
		t.Run(fmt.Sprint(c.ifma, "/", opNames[c.shape.Op], "/", c.shape.Count, "/", c.strategy), func(t *testing.T) {
			b := &Backend{}
			if c.ifma {
				NeedIFMA(t)
				b = New()
			}
			plan, err := b.Plan(c.shape, c.strategy)
			if c.want == nil {
				require.ErrorIs(t, err, batch.ErrUnsupported)
				require.ErrorContains(t, err, c.strategy.String())
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.want.name, plan.Kernel)
			require.Positive(t, plan.Time)
			run, err := b.choose(c.shape, plan.Strategy)
			require.NoError(t, err)
			require.Same(t, c.want, run.kernel, "Run would take another kernel than Plan named")
		})
	}
}
