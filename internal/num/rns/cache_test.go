package rns

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCacheKeepsOnlyTheLatestSystems(t *testing.T) {
	var c Cache
	system := func(i int) *System { return c.Folded(Size{K: 20, Bits: 512}, big.NewInt(int64(2*i+1))) }
	first, second := system(0), system(1)
	for i := 2; i <= cacheSize; i++ {
		assert.Same(t, first, system(0))
		system(i)
	}
	assert.Len(t, c.entries, cacheSize)
	assert.NotSame(t, second, system(1))
}

func BenchmarkFolded(b *testing.B) {
	for _, kernel := range tensorKernels() {
		if !kernel.Folded {
			continue
		}
		size := sizeOf(kernel)
		n := new(big.Int).Lsh(big.NewInt(1), uint(size.RowBits()))
		n.Sub(n, big.NewInt(1))
		b.Run(kernel.Name, func(b *testing.B) {
			for b.Loop() {
				Folded(size, n)
			}
		})
	}
}

func TestACacheKnowsWhichFoldedSystemsItHas(t *testing.T) {
	var cache Cache
	size, n := Size{K: 20, Bits: 512}, big.NewInt(101)
	assert.False(t, cache.HasFolded(size, n))
	cache.Folded(size, n)
	assert.True(t, cache.HasFolded(size, n))
	assert.False(t, cache.HasFolded(size, big.NewInt(103)))
}
