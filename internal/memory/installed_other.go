//go:build !linux

package memory

// installed leaves the answer to canMap.
func installed() int64 { return most }
