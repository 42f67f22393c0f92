package kernels

import "strings"

// Powers has a module of powers.cu for each Tensor kernel of one plain modulus, with that kernel's shape.
var Powers = powers()

func powers() map[*Kernel]*Module {
	modules := map[*Kernel]*Module{}
	for _, k := range All {
		if k.Family == Tensor && k.Folded && !k.Square && !k.Narrow {
			m := k.Module
			m.Name = strings.NewReplacer("tensor", "powers", "-folded", "").Replace(k.Name)
			m.Flags, _, _ = strings.Cut(k.Flags, " RING=")
			m.Source = "tensor/powers.cu"
			modules[k] = listed(&m)
		}
	}
	return modules
}
