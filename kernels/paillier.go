package kernels

// Paillier is the module of paillier.cu, which takes the powers of a decryption to values of L, and checks them.
var Paillier = listed(&Module{Name: "paillier", Source: "operations/paillier.cu", Capability: 70, Flags: "THREADS=64", Threads: 64})
