package kernels

import "fmt"

// CRTBlockWords is the longest result, in words of 64 bits, for which crt.cu can give an item a block.
const CRTBlockWords = 128

// crtShared is the size of crt.cu's Workspace, which asserts it.
const crtShared = 48 * CRTBlockWords

// CRT is the module of crt.cu, which splits, recombines and checks RSA's numbers.
var CRT = listed(&Module{
	Name: "crt", Source: "operations/crt.cu", Capability: 70, Threads: 64, Shared: crtShared,
	Flags: fmt.Sprintf("THREADS=64 BLOCK_WORDS=%d SHARED=%d", CRTBlockWords, crtShared),
})
