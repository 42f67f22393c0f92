//go:build !amd64 || purego

package batch

func copyReversed(_, _ []byte, _ int) bool { return false }
