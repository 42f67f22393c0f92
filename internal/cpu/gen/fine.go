package main

// The fine routines multiply one pair of numbers with all lanes. Vector i holds a number's i-th run
// of neighbouring limbs. A product takes each limb of x into every lane, and multiplies that by y moved
// up by some lanes. Those that move in come from the vector below, so y lies between two vectors of zeros.

// fineProducts emits the bodies of an instruction set's fine routines.
type fineProducts interface {
	mul()
	sqr()
	low()
	high()
}

// fine returns what emits the routines that spread an item across the lanes.
func fine(s *instructionSet, products fineProducts) func() {
	const lengths = " *uint64, vectors, limbBits int)"
	return func() {
		s.function("fineMul", "(t, x, y"+lengths, "sets t, which is twice as long and overlaps neither, to x·y.")
		products.mul()
		leave()
		s.function("fineSqr", "(t, x"+lengths, "is fineMul"+s.name+" with y = x.")
		products.sqr()
		leave()
		s.function("fineLow", "(z, x, y"+lengths, "sets z, which overlaps neither, to x·y modulo R.")
		products.low()
		leave()
		s.function("fineHigh", "(z, t, x, y"+lengths, "sets z to (t + x·y)/R, which must be whole. It may overwrite t.")
		products.high()
		leave()
	}
}
