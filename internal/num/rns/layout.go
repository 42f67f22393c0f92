package rns

// Size is all that the layout of a system depends on.
type Size struct {
	// K is the number of primes in each base, and Bits the length of a number.
	K, Bits int
	// Square says that the modulus is N², and a number a pair of values modulo N.
	Square bool
	// Narrow says that a residue has three bytes, and not four.
	Narrow bool
	// Chunk, unless it is 0, lays the matrices out for the ring of kernels/tensor/feed.cuh, in parts of so many groups.
	Chunk int
}

// Rows returns how many values make a number.
func (s Size) Rows() int {
	if s.Square {
		return 2
	}
	return 1
}

// RowBits returns the length of the modulus, or of a square one's root.
func (s Size) RowBits() int { return s.Bits / s.Rows() }

// ValueBytes returns the size of a value's residues.
func (s Size) ValueBytes() int { return 64 * s.pairs() }

func (s Size) residueBytes() int {
	if s.Narrow {
		return 3
	}
	return 4
}

// words counts those of a base's residues.
func (s Size) words() int { return s.K * s.residueBytes() / 4 }

// pairs counts the runs of eight words in a base, of which each makes 32 rows of a matrix.
func (s Size) pairs() int { return (s.words() + 7) / 8 }

// bytePlace returns where a byte of residue i lies among those of a base. Four lanes take
// turns for its words, and likewise for its residues, which run on from one of a lane's words to the next.
func (s Size) bytePlace(i, b int) int {
	at := i/4*s.residueBytes() + b
	return 4*(at/4*4+i%4) + at%4
}

// putResidue writes residue i of base 0 (A) or 1 (B) in a value.
func (s Size) putResidue(value []byte, base, i int, residue uint64) {
	for b := range s.residueBytes() {
		place := s.bytePlace(i, b)
		value[4*residueWord(base, place/4)+place%4] = byte(residue >> (8 * b))
	}
}

func residueWord(base, i int) int { return 16*(i/8) + 4*(i%4) + 2*base + i/4%2 }

// Offsets places a system's tables, in bytes. The primes come first, and
// convert.cu alone reads what lies from Radix on: its arguments of these names.
// A general system has no powers of its own, and only a square one has a root.
type Offsets struct {
	// Multiplier is where the multiplier takes the tables to start. It expects a prime for each word of a base.
	Multiplier               int
	matrices, one            int
	Radix, Powers, Root, End int
}

const (
	primeBytes = 16
	// blockBytes is the size of 32 rows of a tile, which has 8 columns. Two tiles make a group.
	blockBytes = 256
)

// Offsets returns those of every system of this size.
func (s Size) Offsets() (l Offsets) {
	groups := 2*(s.words()/4) + 1
	if s.Chunk > 0 {
		groups = 2 * s.parts() * s.Chunk
	}
	l.matrices = 2 * s.K * primeBytes
	l.Multiplier = l.matrices - 2*s.words()*primeBytes
	l.one = l.matrices + groups*2*s.pairs()*blockBytes
	l.Radix = l.one + 2*s.ValueBytes() // the residues of 0 follow those of 1
	l.Powers = l.Radix + 4*(3+s.K)*s.K
	l.Root = l.Powers + 2*s.Bits/8
	l.End = l.Root
	if s.Square {
		l.End += s.RowBits() / 8
	}
	return l
}

// parts returns how many chunks a matrix has. The second's extra group fits in its last.
func (s Size) parts() int { return s.words()/4/s.Chunk + 1 }

// matrix lies as ptx::describeMatrix says, with a column for each byte of an entry.
// Four entries of a row make two tiles: bytes 0 and 1 of each, then bytes 2 and 3.
type matrix struct {
	Size
	bytes []byte
	// groups has where each group starts. tile and step are the distances to the next tile, and to the next 32 rows.
	groups     []int
	tile, step int
}

// matrices returns the two that lie in some bytes, as kernels/tensor/feed.cuh says.
func (s Size) matrices(bytes []byte) (first, second matrix) {
	first = matrix{Size: s, bytes: bytes, tile: s.pairs() * blockBytes, step: blockBytes}
	if s.Chunk > 0 {
		first.tile, first.step = blockBytes, 2*s.Chunk*blockBytes
	}
	second = first
	for g := range s.words()/4 + 1 {
		inFirst, inSecond := 2*g*first.tile, 2*(s.words()/4+g)*first.tile
		if s.Chunk > 0 {
			part, partBytes, within := g/s.Chunk, s.pairs()*first.step, 2*(g%s.Chunk)*first.tile
			inFirst = part*partBytes + within
			inSecond = (2*s.parts()-1-part)*partBytes + within
		}
		first.groups = append(first.groups, inFirst)
		second.groups = append(second.groups, inSecond)
	}
	return first, second
}

// A byte of a matrix lies at the sum of its row's offset and its column's.

// rowOffsets returns one for each byte of each residue.
func (m *matrix) rowOffsets() []int {
	offsets := make([]int, m.K*m.residueBytes())
	for at := range offsets {
		row := m.bytePlace(at/m.residueBytes(), at%m.residueBytes())
		offsets[at] = row/32*m.step + row/16%2*128 + row%16
	}
	return offsets
}

// columnOffset is for a place among a base's bytes.
func (m *matrix) columnOffset(place int) int {
	word, b := place/4, place%4
	return m.groups[word/4] + word%4*32 + b%2*16 + b/2*m.tile
}
