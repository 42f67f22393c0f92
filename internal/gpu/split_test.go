package gpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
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
