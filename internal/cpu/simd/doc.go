// Package simd has the [mont.Machine]s that multiply with vector instructions.
//
// A number is a little-endian row of limbs, each in a 64-bit word. A coarse machine
// keeps limb i of several numbers in vector i. A fine machine keeps neighbouring
// limbs of one number there. Each runs on [IFMA] or [AVX2]. All have
// R ≥ 16·2^W, so a product of two numbers below 2·2^W is below 2^W + N with no subtraction.
//
// No branch in the assembly depends on a number, and no address does but in pick.
package simd

//go:generate go run -C ../gen . -out ../simd/kernels_amd64.s -stubs ../simd/kernels_amd64.go -pkg simd
