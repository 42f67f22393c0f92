package kernels

import "fmt"

// EvenSlots is how many numbers of scratch an item of even.cu has.
const EvenSlots = 9

// Even is the module of even.cu, which adds a power of two to a modulus of any size.
var Even = listed(&Module{Name: "even", Source: "operations/even.cu", Capability: 70, Flags: fmt.Sprint("THREADS=128 SLOTS=", EvenSlots), Threads: 128})
