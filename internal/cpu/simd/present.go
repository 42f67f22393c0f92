//go:build amd64 && !purego

package simd

import "golang.org/x/sys/cpu"

func ifmaRoutines() *routines {
	if !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512IFMA {
		return nil
	}
	return &routines{
		mulIFMA, crossSqrIFMA, sqrIFMA, crossIFMA, reduceIFMA, scanIFMA, pickIFMA, addIFMA, subIFMA,
		fineMulIFMA, fineLowIFMA, fineSqrIFMA, fineHighIFMA,
	}
}

func avx2Routines() *routines {
	if !cpu.X86.HasAVX2 {
		return nil
	}
	return &routines{
		mulAVX2, crossSqrAVX2, sqrAVX2, crossAVX2, reduceAVX2, scanAVX2, pickAVX2, addAVX2, subAVX2,
		fineMulAVX2, fineLowAVX2, fineSqrAVX2, fineHighAVX2,
	}
}
