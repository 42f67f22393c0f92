//go:build !linux

package memory

import "math/big"

func unusedRAM() int64 { return most }

const mapsWords = false

func mapWords(n int) (Words, error) { return Words{All: make([]big.Word, n)}, nil }
