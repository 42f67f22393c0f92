package kernels

// GCD is the module of gcd.cu, which finds GCDs, inverses and Jacobi symbols at every size.
var GCD = listed(&Module{Name: "gcd", Source: "operations/gcd.cu", Capability: 70, Flags: "THREADS=64 SHARED=8960", Threads: 64, Shared: 8960})

// GCDLaneBits is how much of an operand each of an item's lanes holds.
const GCDLaneBits = 1024
