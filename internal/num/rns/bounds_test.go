package rns

import (
	"encoding/binary"
	"errors"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/kernels"
)

// byteSum is the most that a residue's four bytes add up to.
const byteSum = 3*255 + 127

// tensorKernels leaves out those for mma.sync, whose arithmetic is that of a kernel for wgmma.
func tensorKernels() (found []*kernels.Kernel) {
	for _, k := range kernels.All {
		if k.Family == kernels.Tensor && !strings.HasSuffix(k.Name, "-mma") {
			found = append(found, k)
		}
	}
	return found
}

func sizeOf(k *kernels.Kernel) Size {
	return Size{K: k.Residues, Bits: k.Bits, Square: k.Square, Narrow: k.Narrow, Chunk: k.Chunk}
}

// smallestBases returns those that the worst modulus can force on a kernel.
func smallestBases(kernel *kernels.Kernel) (a, b []prime) {
	k, factors := kernel.Residues, mostFactors(sizeOf(kernel))
	a, b = sizeOf(kernel).candidates()
	return a[factors:][:k], b[factors:][:k]
}

// mostFactors returns how many of a base's candidates can divide a modulus.
func mostFactors(s Size) int { return s.RowBits() / (8*s.residueBytes() - 3) }

// growthOf returns the most that the bytes of a base's residues add up to.
func growthOf(k *kernels.Kernel) int64 {
	if k.Narrow {
		return int64(narrowByteSum * k.Residues)
	}
	return int64(byteSum * k.Residues)
}

func TestTheSmallestBasesHoldEveryValue(t *testing.T) {
	require.NotEmpty(t, tensorKernels())
	for _, kernel := range tensorKernels() {
		a, b := smallestBases(kernel)
		growth := big.NewInt(growthOf(kernel) + 2)
		largest := new(big.Int).Lsh(growth, uint(sizeOf(kernel).RowBits()))
		needA, needB := new(big.Int).Mul(largest, growth), new(big.Int).Lsh(largest, 2)
		assert.Positive(t, new(big.Int).SetBits(newBase(a).product).Cmp(needA.Lsh(needA, 1)), "MA of %s", kernel.Name)
		assert.Positive(t, new(big.Int).SetBits(newBase(b).product).Cmp(needB), "MB of %s", kernel.Name)
		if kernel.Residues <= 140 && !kernel.Narrow {
			assert.Less(t, 1<<30-a[len(a)-1].value, uint64(8000), "NEAR_GAP of %s", kernel.Name)
		}
	}
}

// bench is an emulated card with some memory, of which `host` is a copy.
type bench struct {
	t      *testing.T
	gpu    device.Context
	stream cuda.Stream
	memory cuda.Ptr
	host   cuda.Pinned
}

func newBench(t *testing.T, bytes int) *bench {
	gpu, err := emulator.New(t, emulator.Hopper()).Open(cuda.Device{})
	require.NoError(t, err)
	b := &bench{t: t, gpu: gpu}
	b.stream, err = gpu.NewStream(false)
	require.NoError(t, err)
	b.memory, err = gpu.Alloc(bytes)
	require.NoError(t, err)
	b.host, err = gpu.AllocPinned(bytes)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, errors.Join(gpu.FreePinned(b.host), gpu.Free(b.memory), gpu.DestroyStream(b.stream), gpu.Close()))
	})
	return b
}

func (b *bench) at(offset int) uint64 { return uint64(b.memory) + uint64(offset) }

// number reads one of so many bytes from `host`.
func (b *bench) number(offset, bytes int) *big.Int {
	digits := slices.Clone(b.host[offset:][:bytes])
	slices.Reverse(digits)
	return new(big.Int).SetBytes(digits)
}

// load returns a function that runs a block of a kernel on `host`.
func (b *bench) load(recipe, name string, threads, shared int) func(args ...uint64) {
	module, err := b.gpu.Load([]byte("// " + recipe))
	require.NoError(b.t, err)
	b.t.Cleanup(func() { assert.NoError(b.t, b.gpu.Unload(module)) })
	f, err := b.gpu.Function(module, name, shared)
	require.NoError(b.t, err)
	return func(args ...uint64) {
		require.NoError(b.t, errors.Join(
			b.gpu.Upload(b.stream, b.memory, b.host),
			b.gpu.Launch(b.stream, cuda.Launch{Function: f, Blocks: 1, Threads: threads, Shared: shared, Args: args}),
			b.gpu.Download(b.stream, b.host, b.memory),
			b.gpu.Synchronize(b.stream),
		))
	}
}

// wantedSteps returns what testdata/extremes.cu must give modulo p, for columns that add up to `sum`.
func wantedSteps(kernel *kernels.Kernel, p prime, n, x, wraps, sum uint64) (digits, remainder, extended [2]uint64) {
	overWord := p.inverse(p.word())
	reduce := func(v uint64) uint64 { return p.mul(p.reduce(v), overWord) }
	xx := p.mul(x, x)
	u, r := reduce(xx), reduce(xx+sum)
	if !kernel.Folded {
		u, r = reduce(u*n), reduce(xx+reduce(sum)*n)
	}
	digits, remainder = [2]uint64{u, u}, [2]uint64{r, r}
	if kernel.Square {
		digits[1] = reduce(2*xx + u*n)
		remainder[1] = reduce(2*xx + sum + reduce(sum)*n)
	}
	return digits, remainder, [2]uint64{p.reduce(sum + wraps), p.reduce(sum + wraps)}
}

// Every residue and every matrix byte is at or near its largest, which no input can be steered to.
func TestTheKernelsArithmeticAtItsExtremes(t *testing.T) {
	b, random := newBench(t, 10*8), rand.New(rand.NewPCG(1, 1))
	for _, kernel := range tensorKernels() {
		if kernel.Narrow {
			continue
		}
		steps := b.load(strings.Replace(kernel.Recipe(), kernel.Source, "testdata/extremes.cu", 1), "steps", 1, 0)
		most := uint64(byteSum * kernel.Residues)
		baseA, baseB := smallestBases(kernel)
		for trial := range 400 {
			// Random steps down from the top meet the worst of each rounding.
			below := func(top uint64) uint64 { return top - random.Uint64N(1<<min(trial/4, 14)) }
			p := []prime{candidatesA()[0], baseA[len(baseA)-1], candidatesB()[0], baseB[len(baseB)-1]}[trial%4]
			n, x := below(p.value-1), below(2*p.value-1)
			columns := []uint64{below(255 * most), below(255 * most), below(255 * most), below(63 * most)}
			steps(append([]uint64{b.at(0), p.value, uint64(p.negatedInverse()), n, x, most}, columns...)...)

			digits, remainder, extended := wantedSteps(kernel, p, n, x, most, columns[0]+columns[1]<<8+columns[2]<<16+columns[3]<<24)
			for i, want := range slices.Concat(digits[:], digits[:], remainder[:], remainder[:], extended[:]) {
				inB := i/2 == 2 || i/2 == 3
				if inB != (trial%4 >= 2) {
					continue
				}
				got := binary.LittleEndian.Uint64(b.host[8*i:])
				require.Equal(t, want, got%p.value, "result %d of %s", i, kernel.Name)
				require.Less(t, got, 2*p.value, "result %d of %s", i, kernel.Name)
			}
		}
	}
}

// putValue writes a value's residues in base A, each as large as it can be.
func putValue(to, tables []byte, size Size, value *big.Int) {
	for i := range size.K {
		p := newPrime(uint64(binary.LittleEndian.Uint32(tables[i*primeBytes:])))
		var one uint64
		for b := range size.residueBytes() {
			place := size.bytePlace(i, b)
			one |= uint64(tables[size.Offsets().one+4*residueWord(0, place/4)+place%4]) << (8 * b)
		}
		size.putResidue(to, 0, i, p.mul(p.of(value.Bits()), one)+p.value)
	}
}

// The last multiplication can leave values as far from reduced as these, though it never will by chance.
func TestDecodingAtItsExtremes(t *testing.T) {
	const modulusAt, valueAt, resultAt, tablesAt = 0, 1 << 10, 4 << 10, 8 << 10
	b, one := newBench(t, 3<<20), big.NewInt(1)
	for _, kernel := range tensorKernels() {
		if !kernel.Folded {
			continue
		}
		decode := b.load(kernel.Converter().Recipe(), "decode", 32, kernels.Convert.Shared)
		size, most := sizeOf(kernel), big.NewInt(growthOf(kernel))
		ones := new(big.Int).Sub(new(big.Int).Lsh(one, uint(size.RowBits())), one)
		for _, n := range []*big.Int{big.NewInt(3), ones} {
			clear(b.host)
			tables := b.host[tablesAt:]
			copy(tables, Folded(size, n).Tables)
			top := new(big.Int).Mul(most, n)
			m, root, cases := n, uint64(0), [][]*big.Int{{new(big.Int)}, {top}, {new(big.Int).Add(top, n)}}
			if size.Square {
				m, root = new(big.Int).Mul(n, n), b.at(tablesAt+size.Offsets().Root)
				cases = [][]*big.Int{{top, new(big.Int)}, {new(big.Int), new(big.Int).Add(top, most)}, {one, top}}
			}
			putNumber(b.host[modulusAt:], m.Bits())
			for _, rows := range cases {
				want := new(big.Int).Set(rows[0])
				for row, value := range rows {
					putValue(b.host[valueAt+row*size.ValueBytes():], tables, size, value)
				}
				if size.Square {
					want.Sub(want, new(big.Int).Mul(rows[1], n))
				}
				decode(b.at(resultAt), b.at(valueAt), 0, b.at(modulusAt), root, b.at(tablesAt), b.at(tablesAt+size.Offsets().Radix),
					1, 0, 1, uint64(size.Rows()), uint64(size.Bits/32), uint64(size.K))
				require.Zero(t, want.Mod(want, m).Cmp(b.number(resultAt, size.Bits/8)), kernel.Name)
			}
		}
	}
}

// A quotient's estimate is worst for a modulus just above a power of two, or just below one.
// The moduli lie side by side in their warps, where no carry may pass from one to the next.
func TestThePowersOfAModulusAtTheirExtremes(t *testing.T) {
	const bits, k, width, powersAt, modulusAt, tablesAt = 512, 20, 512 / 8, 0, 4 << 10, 6 << 10
	system, module := General(Size{K: k, Bits: bits}, big.NewInt(1)), kernels.Moduli[bits]
	b := newBench(t, tablesAt+len(system.Tables))
	clear(b.host[:tablesAt])
	copy(b.host[tablesAt:], system.Tables)
	var moduli []*big.Int
	for _, length := range []uint{1, 30, 31, 32, 33, 63, 64, 65, 96, bits - 1, bits} {
		power := new(big.Int).Lsh(big.NewInt(1), length)
		moduli = append(moduli, new(big.Int).Sub(power, big.NewInt(1)), new(big.Int).SetBit(new(big.Int).Rsh(power, 1), 0, 1))
	}
	for item, n := range moduli {
		putNumber(b.host[modulusAt+item*width:], n.Bits())
	}

	prepare := b.load(module.Recipe(), "prepare", module.Threads, module.Shared)
	prepare(b.at(powersAt), b.at(modulusAt), b.at(tablesAt), uint64(len(moduli)))
	for item, n := range moduli {
		for i := range 2 {
			want := new(big.Int).Exp(system.radix, big.NewInt(int64(i+1)), n)
			require.Zero(t, want.Cmp(b.number(powersAt+(2*item+i)*width, width)), "power %d modulo %x", i+1, n)
		}
	}
	require.Zero(t, b.number(powersAt+2*len(moduli)*width, width).Sign(), "nothing is stored past the last item")
}
