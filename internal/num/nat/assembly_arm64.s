//go:build !purego

#include "textflag.h"

// As on x86-64, a product is summed four rows at a time. A window of registers slides
// along the rows, so that four products cost one load and one store of the sum.
// Every branch tests a count, and every address comes from an argument.

#define zAt R0
#define xAt R1
#define yAt R2
#define inverse R2 // in place of yAt
#define sumAt R3
#define left R4
#define size R5
#define rowsLeft R6
#define digit R7
#define b0 R8
#define b1 R9
#define b2 R10
#define b3 R11
#define w0 R12
#define w1 R13
#define w2 R14
#define w3 R15
#define low0 R16
#define low1 R17
#define low2 R19
#define low3 R20
#define high0 R21
#define high1 R22
#define high2 R23
#define high3 R24
#define word R25
#define excess R26

// SLIDE adds digit·b and word to the window w. The lowest word leaves in `word`, and the others move down.
// With B for 2^64, the sum is at most (B - 1)(B^4 - 1) + B - 1 + B^4 - 1 = B^5 - 1, so it fits.
#define SLIDE \
	MUL   digit, b0, low0  \
	MUL   digit, b1, low1  \
	MUL   digit, b2, low2  \
	MUL   digit, b3, low3  \
	UMULH digit, b0, high0 \
	UMULH digit, b1, high1 \
	UMULH digit, b2, high2 \
	UMULH digit, b3, high3 \
	ADDS  low0, w0, w0     \
	ADCS  low1, w1, w1     \
	ADCS  low2, w2, w2     \
	ADCS  low3, w3, w3     \
	ADC   ZR, high3, high3 \
	ADDS  w0, word, word   \
	ADCS  high0, w1, w0    \
	ADCS  high1, w2, w1    \
	ADCS  high2, w3, w2    \
	ADC   ZR, high3, w3

// STEP adds the next word of x, times b, to the next word of the sum.
#define STEP \
	MOVD.P 8(xAt), digit \
	MOVD   (sumAt), word \
	SLIDE                \
	MOVD.P word, 8(sumAt)

// SWEEP takes `left` steps. It leaves sumAt at the words for which the window stands.
#define SWEEP \
	CBZ  left, swept \
sweep:               \
	STEP             \
	SUB  $1, left    \
	CBNZ left, sweep \
swept:

// CANCEL finds the word of q that clears w0, stores it in the sum's place, and adds its product with b.
#define CANCEL \
	MUL    w0, inverse, digit \
	MOVD.P digit, 8(sumAt)    \
	MOVD   ZR, word           \
	SLIDE

#define CLEAR_WINDOW \
	MOVD ZR, w0 \
	MOVD ZR, w1 \
	MOVD ZR, w2 \
	MOVD ZR, w3

#define STORE_WINDOW \
	STP (w0, w1), (sumAt) \
	STP (w2, w3), 16(sumAt)

// func addMulWords(z, x *uint, y uint, n int) (carry uint)
TEXT ·addMulWords(SB), NOSPLIT, $0-40
	MOVD z+0(FP), zAt
	MOVD x+8(FP), xAt
	MOVD y+16(FP), digit
	MOVD n+24(FP), size
	MOVD ZR, word
	LSR  $2, size, left
	CBZ  left, rest

block:
	LDP.P 16(xAt), (b0, b1)
	LDP.P 16(xAt), (b2, b3)
	LDP   (zAt), (w0, w1)
	LDP   16(zAt), (w2, w3)
	SLIDE
	STP.P (word, w0), 16(zAt)
	STP.P (w1, w2), 16(zAt)
	MOVD  w3, word
	SUB   $1, left
	CBNZ  left, block

rest:
	AND $3, size, left
	CBZ left, done

single:
	MOVD.P 8(xAt), b0
	MOVD   (zAt), w0
	MUL    digit, b0, low0
	UMULH  digit, b0, high0
	ADDS   low0, w0, w0
	ADC    ZR, high0, high0
	ADDS   word, w0, w0
	ADC    ZR, high0, word
	MOVD.P w0, 8(zAt)
	SUB    $1, left
	CBNZ   left, single

done:
	MOVD word, carry+32(FP)
	RET

// func mulBlocks(z, x, y *uint, words int)
TEXT ·mulBlocks(SB), NOSPLIT, $0-32
	MOVD z+0(FP), zAt
	MOVD y+16(FP), yAt
	MOVD words+24(FP), size
	MOVD size, rowsLeft

rows:
	LDP.P 16(yAt), (b0, b1)
	LDP.P 16(yAt), (b2, b3)
	MOVD  x+8(FP), xAt
	MOVD  zAt, sumAt
	MOVD  size, left
	CLEAR_WINDOW
	SWEEP
	STORE_WINDOW
	ADD   $32, zAt
	SUB   $4, rowsLeft
	CBNZ  rowsLeft, rows
	RET

// func sqrBlocks(z, x *uint, words int)
TEXT ·sqrBlocks(SB), NOSPLIT, $0-24
	MOVD z+0(FP), zAt
	MOVD x+8(FP), yAt
	MOVD words+16(FP), size
	MOVD size, rowsLeft

	// Sum each product of two different words once. A word of the block joins b after its own step.
rows:
	MOVD (yAt), b0
	MOVD ZR, b1
	MOVD ZR, b2
	MOVD ZR, b3
	ADD  $8, yAt, xAt
	ADD  $8, zAt, sumAt
	CLEAR_WINDOW
	STEP
	MOVD digit, b1
	STEP
	MOVD digit, b2
	STEP
	MOVD digit, b3
	SUB  $4, rowsLeft
	MOVD rowsLeft, left
	SWEEP
	STORE_WINDOW
	ADD  $32, yAt
	ADD  $64, zAt
	CBNZ rowsLeft, rows

	// Double that by shifting, and add the squares in one chain of carries.
	MOVD z+0(FP), zAt
	MOVD x+8(FP), xAt
	ADDS ZR, ZR, word

square:
	MOVD.P 8(xAt), digit
	LDP    (zAt), (w0, w1)
	MUL    digit, digit, low0
	UMULH  digit, digit, high0
	EXTR   $63, word, w0, w2
	EXTR   $63, w0, w1, w3
	MOVD   w1, word
	ADCS   low0, w2, w2
	ADCS   high0, w3, w3
	STP.P  (w2, w3), 16(zAt)
	SUB    $1, size
	CBNZ   size, square
	RET

// func divideByRBlocks(z, t, n *uint, negInverse uint, words int)
TEXT ·divideByRBlocks(SB), NOSPLIT, $0-40
	MOVD t+8(FP), zAt
	MOVD negInverse+24(FP), inverse
	MOVD words+32(FP), size
	MOVD size, rowsLeft
	MOVD ZR, excess

rows:
	MOVD  n+16(FP), xAt
	LDP.P 16(xAt), (b0, b1)
	LDP.P 16(xAt), (b2, b3)
	LDP   (zAt), (w0, w1)
	LDP   16(zAt), (w2, w3)
	MOVD  zAt, sumAt
	CANCEL
	CANCEL
	CANCEL
	CANCEL

	// Add those four words of q times the rest of n, and pass on the carry of the rows before.
	LDP.P 16(zAt), (b0, b1)
	LDP.P 16(zAt), (b2, b3)
	SUB   $4, size, left
	SWEEP
	LDP   (sumAt), (low0, low1)
	LDP   16(sumAt), (low2, low3)
	CMP   $1, excess
	ADCS  low0, w0, w0
	ADCS  low1, w1, w1
	ADCS  low2, w2, w2
	ADCS  low3, w3, w3
	ADC   ZR, ZR, excess
	STORE_WINDOW
	SUB   $4, rowsLeft
	CBNZ  rowsLeft, rows

	// Subtract n if the sum has carried. The flag is set where nothing is borrowed.
	MOVD z+0(FP), sumAt
	MOVD n+16(FP), xAt
	NEG  excess, excess
	CMP  ZR, ZR

subtract:
	LDP.P 16(zAt), (w0, w1)
	LDP.P 16(xAt), (b0, b1)
	AND   excess, b0, b0
	AND   excess, b1, b1
	SBCS  b0, w0, w0
	SBCS  b1, w1, w1
	STP.P (w0, w1), 16(sumAt)
	SUB   $2, size
	CBNZ  size, subtract
	RET
