package gpu

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/launches"
)

func TestASplitBatchRunsOnBothKernels(t *testing.T) {
	recorder := launches.Record(oneMultiprocessor(t))
	b := openFirst(t, recorder)
	k := named(b, "fine-512-tile")
	p := randomPowers(k, batch.ModExpSecret, k.Items+1, k.Items+1, 48)
	g := p.group(k)
	offers := b.GroupOffers(g)
	split := slices.IndexFunc(offers, func(o engine.Offer) bool { return o.Kernel == "fine-512-tile and fine-512-rns" })
	require.GreaterOrEqual(t, split, 0, "%+v", offers)
	require.NoError(t, offers[split].SetUp(t.Context()))
	recorder.Take()

	left, err := offers[split].Run(t.Context(), g.Items)
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.ElementsMatch(t, []string{"fine-512-tile", "fine-512-rns"}, recorder.Take())
	p.checkResults(t, k, g)
}

func TestAGroupBesideOthersTakesTheKernelThatLeavesThemMostOfTheCard(t *testing.T) {
	h100 := emulator.Hopper()
	h100.Multiprocessors = 132
	b := openFirst(t, emulator.New(t, h100))
	quickest := func(count int, beside float64) string {
		g := &batch.Group{Job: new(batch.Job), Shape: batch.Shape{Op: batch.ModExp, Count: count, ModBits: 1536, ExpBits: 2048, Beside: beside}}
		return slices.MinFunc(b.GroupOffers(g), func(a, b engine.Offer) int { return cmp.Compare(a.Time, b.Time) }).Kernel
	}
	assert.Equal(t, "fine-1536-tile", quickest(6336, 0))
	assert.Equal(t, "tensor-1536-wgmma", quickest(6336, 5))
	assert.Equal(t, "fine-1536-rns", quickest(10, 5000))
}
