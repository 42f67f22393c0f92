package batch

import (
	"context"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
)

// ExponentBits returns the length of the exponent of an item, given by its index in
// the job. It takes variable time.
func (j *Job) ExponentBits(item int) int { return j.Y.bitLen(item) }

// Band returns which of some equal bands of lengths holds an exponent. Band 0 has the longest.
func (g *Group) Band(bits, bands int) int { return (g.ExpBits - bits) * bands / (g.ExpBits + 1) }

// Bands sorts a ModExp group into bands, and returns those that have items.
func (g *Group) Bands(ctx context.Context, bands int) ([]*Group, error) {
	lengths := make([]int32, g.Count)
	err := parallel.For(ctx, g.Count, splitGrain, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			lengths[k] = int32(g.Job.ExponentBits(g.Items[k]))
		}
	})
	parts := make([]*Group, bands)
	for band := range parts {
		parts[band] = g.Subset(make([]int, 0, g.Count/bands))
		parts[band].ExpBits = 0
	}
	for k, length := range lengths {
		part := parts[g.Band(int(length), bands)]
		part.Items, part.Count, part.ExpBits = append(part.Items, g.Items[k]), part.Count+1, max(part.ExpBits, int(length))
	}
	return slices.DeleteFunc(parts, func(part *Group) bool { return part.Count == 0 }), err
}
