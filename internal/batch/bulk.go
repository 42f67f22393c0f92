package batch

// A large batch of cheap items is bound by the host's memory, which one pass with vector
// instructions uses far better than a loop over words. These move the numbers of items [lo, hi)
// between a column and equal slots of little-endian numbers. They may do nothing, and report
// false, and always do unless the column is packed at the slots' width and the items are
// consecutive in it. No branch or address depends on a number.

// LoadAll fills the slots from a column.
func (g *Group) LoadAll(slots []byte, c *Column, lo, hi int) bool {
	return copyReversed(slots, g.consecutive(c, lo, hi), c.Width, g.large(c))
}

// StoreAll stores results from the slots.
func (g *Group) StoreAll(slots []byte, lo, hi int) bool {
	return copyReversed(g.consecutive(&g.Job.Out, lo, hi), slots, g.Job.Out.Width, g.large(&g.Job.Out))
}

func (g *Group) large(c *Column) bool { return g.Count*c.Width >= 1<<20 }

func (g *Group) consecutive(c *Column, lo, hi int) []byte {
	first := g.Items[lo]
	if !c.packed() || first+hi-lo > c.Len() {
		return nil
	}
	for k, item := range g.Items[lo:hi] {
		if item != first+k {
			return nil
		}
	}
	return c.Data[first*c.Width:][:(hi-lo)*c.Width]
}
