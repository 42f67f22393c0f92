package nat

// HasADX is [HasAssembly].
func HasADX() bool { return HasAssembly() }
