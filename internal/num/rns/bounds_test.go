package rns

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/kernels"
)

// byteSum is the most that a residue's four bytes add up to.
const byteSum = 3*255 + 127

func foldedKernels() (found []*kernels.Kernel) {
	for _, k := range kernels.All {
		if strings.HasSuffix(k.Name, "-folded") {
			found = append(found, k)
		}
	}
	return found
}

// The smallest primes are those of the last attempt that the worst modulus can force.
func TestTheSmallestBasesHoldEveryValue(t *testing.T) {
	require.NotEmpty(t, foldedKernels())
	for _, kernel := range foldedKernels() {
		k := kernel.Residues
		primes := candidates()[kernel.Bits/29*k:]
		require.GreaterOrEqual(t, len(primes), 2*k)
		growth := big.NewInt(int64(byteSum*k + 1))
		largest := new(big.Int).Lsh(growth, uint(kernel.Bits))
		assert.Positive(t, new(big.Int).SetBits(newBase(primes[:k]).product).Cmp(new(big.Int).Mul(largest, growth)), "MA at %d bits", kernel.Bits)
		assert.Positive(t, new(big.Int).SetBits(newBase(primes[k:2*k]).product).Cmp(new(big.Int).Lsh(largest, 2)), "MB at %d bits", kernel.Bits)
	}
}

// Every residue and every matrix byte is at its largest, which no input can be steered to.
func TestTheKernelsArithmeticAtItsExtremes(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	gpu, err := driver.Open(cuda.Device{})
	require.NoError(t, err)
	stream, err := gpu.NewStream(false)
	require.NoError(t, err)
	memory, err := gpu.Alloc(16)
	require.NoError(t, err)
	host, err := gpu.AllocPinned(16)
	require.NoError(t, err)

	for _, kernel := range foldedKernels() {
		module, err := gpu.Load([]byte("// " + strings.Replace(kernel.Recipe(), kernel.Source, "testdata/extremes.cu", 1)))
		require.NoError(t, err)
		f, err := gpu.Function(module, "joinAndReduce", 0)
		require.NoError(t, err)
		column, topColumn := uint64(byteSum*255*kernel.Residues), uint64(byteSum*63*kernel.Residues)
		for _, p := range []prime{candidates()[0], candidates()[len(candidates())-1]} {
			residue := 2*uint64(p) - 1
			require.NoError(t, errors.Join(
				gpu.Launch(stream, cuda.Launch{Function: f, Blocks: 1, Threads: 1, Args: []uint64{
					uint64(memory), column, topColumn, uint64(p), uint64(p.negatedInverse()), residue, residue,
				}}),
				gpu.Download(stream, host, memory),
				gpu.Synchronize(stream),
			))
			joined, reduced := binary.LittleEndian.Uint64(host), binary.LittleEndian.Uint64(host[8:])
			assert.Equal(t, column*0x010101+topColumn<<24+uint64(byteSum*kernel.Residues), joined, kernel.Name)
			assert.Equal(t, (joined+residue*residue)%uint64(p), p.mul(reduced, p.word()), kernel.Name)
			assert.LessOrEqual(t, reduced, residue, kernel.Name)
		}
		require.NoError(t, gpu.Unload(module))
	}
	require.NoError(t, errors.Join(gpu.FreePinned(host), gpu.Free(memory), gpu.DestroyStream(stream), gpu.Close()))
}

func TestTheCacheKeepsOnlyTheLatestSystems(t *testing.T) {
	var c Cache
	system := func(i int) *System { return c.Folded(20, 512, big.NewInt(int64(2*i+1))) }
	first, second := system(0), system(1)
	for i := 2; i <= cacheSize; i++ {
		assert.Same(t, first, system(0))
		system(i)
	}
	assert.Len(t, c.entries, cacheSize)
	assert.NotSame(t, second, system(1))
}

func BenchmarkFolded(b *testing.B) {
	for _, kernel := range foldedKernels() {
		n := new(big.Int).Lsh(big.NewInt(1), uint(kernel.Bits))
		n.Sub(n, big.NewInt(1))
		b.Run(fmt.Sprint(kernel.Bits), func(b *testing.B) {
			for b.Loop() {
				Folded(kernel.Residues, kernel.Bits, n)
			}
		})
	}
}
