//go:build !unix && !windows

package memory

func canMap(int) bool { return true }
