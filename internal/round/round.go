// Package round rounds counts and sizes.
package round

// DivUp returns a/b rounded up, for a >= 0 and b > 0.
func DivUp(a, b int) int { return (a + b - 1) / b }

// Up returns the least multiple of unit that is at least a.
func Up(a, unit int) int { return DivUp(a, unit) * unit }
