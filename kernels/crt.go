package kernels

// CRT is the module of crt.cu, which splits, recombines and checks RSA's numbers.
var CRT = listed(&Module{Name: "crt", Source: "crt.cu", Capability: 70, Flags: "THREADS=64", Threads: 64})
