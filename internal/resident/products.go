package resident

// A list is cut into pieces within these lengths: short enough to give every worker two.
const minPiece, maxPiece = 4, 64

// products returns the product of each list, in their order: it ignores their places.
// The pieces of a long list are multiplied side by side, and their products form a shorter list.
func (w *work) products(x Span, lists []List, index []uint32) Span {
	w.stream.Overlap()
	total := 0
	for _, l := range lists {
		total += int(l.Count)
	}
	piece := uint32(min(max(total/(2*w.Workers), minPiece), maxPiece))

	s := sortings.Get()
	defer sortings.Put(s)
	most := len(lists) + total/int(piece)
	w.do(1, func() error { return s.resize(2*most, 0) })
	if w.err != nil {
		return w.alloc(len(lists))
	}
	var (
		pieces = s.lists[:0]
		long   []List
		places []int
		end    = uint32(len(lists))
	)
	for i, l := range lists {
		if l.Count <= piece {
			pieces = append(pieces, List{l.Start, l.Count, uint32(i)})
			continue
		}
		long, places = append(long, List{Start: end, Count: (l.Count-1)/piece + 1}), append(places, i)
		for at := uint32(0); at < l.Count; at, end = at+piece, end+1 {
			pieces = append(pieces, List{l.Start + at, min(piece, l.Count-at), end})
		}
	}
	z := w.alloc(int(end))
	w.fold(z, x, longestFirst(s.lists[most:], pieces), index)
	if len(long) > 0 {
		w.scatter(z, w.products(z, long, nil), places)
	}
	return z.slice(0, len(lists))
}

// longestFirst sorts pieces into some room, since those that share a warp take as long as the longest.
func longestFirst(room, pieces []List) []List {
	var next [maxPiece + 2]int
	for _, p := range pieces {
		next[maxPiece-p.Count+1]++
	}
	for i := range maxPiece {
		next[i+1] += next[i]
	}
	sorted := room[:len(pieces)]
	for _, p := range pieces {
		sorted[next[maxPiece-p.Count]] = p
		next[maxPiece-p.Count]++
	}
	return sorted
}
