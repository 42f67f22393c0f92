package batch

import "math/bits"

// splitAlike is splitRange for packed or resident items that can differ in nothing but their moduli's
// top bits, so that one stands for all. It reports false if they are not such items, or are bad.
func (j *Job) splitAlike(all []int, lo, hi int, limits Limits) (Split, bool) {
	fits := func(c *Column) bool { return c.Resident != nil || c.packed() && 8*c.Width <= MaxOperandBits }
	oneLength := j.Op == ModMul || j.Y.Shared() || j.Op == ModExpSecret && !j.Public.Exponent
	if hi-lo < 2 || !fits(&j.X) || !fits(&j.Y) || !oneLength {
		return Split{}, false
	}
	longest, spread := lo, 0
	if !j.M.Shared() {
		if j.Op == ModExpSecret || !j.M.packed() {
			return Split{}, false
		}
		var ok bool
		if longest, spread, ok = j.M.oddAndFull(lo, hi); !ok {
			return Split{}, false
		}
	}
	split := j.splitRange(all, longest, longest+1, limits)
	if len(split.Groups) != 1 {
		return Split{}, false
	}
	g := split.Groups[0]
	g.Items, g.Count, g.MinModBits = all[lo:hi:hi], hi-lo, g.MinModBits-spread
	return split, true
}

// oddAndFull reports whether some packed numbers are odd and have no leading zero byte. If so it
// returns a longest one, and by how many bits a shortest falls short of it. The loop is so
// brief that its cache misses overlap.
func (c *Column) oddAndFull(lo, hi int) (longest, spread int, ok bool) {
	least, most, last := byte(0xff), byte(0), byte(1)
	data, width := c.Data, c.Width
	for i := lo; i < hi; i++ {
		top := data[i*width]
		least, last = min(least, top), last&data[i*width+width-1]
		if top > most {
			longest, most = i, top
		}
	}
	return longest, bits.Len8(most) - bits.Len8(least), least > 0 && last == 1
}
