//go:build !purego

package nat

// HasAssembly reports whether the products run in assembly.
func HasAssembly() bool { return true }
