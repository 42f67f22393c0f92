//go:build !amd64 || purego

package batch

func copyReversed(_, _ []byte, _ int, _ bool) bool { return false }
