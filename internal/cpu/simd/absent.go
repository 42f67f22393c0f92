//go:build !amd64 || purego

package simd

func ifmaRoutines() *routines { return nil }
func avx2Routines() *routines { return nil }
