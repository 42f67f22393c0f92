package simd

// NewFine is that of [IFMA].
var NewFine = IFMA.NewFine
