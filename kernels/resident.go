package kernels

import (
	"fmt"
	"slices"
)

// Resident lists the modules of resident.cu, in order of size. Each has the shape of the
// Warp kernel of its size. They are not in [All], since they do not follow the schedule.
var Resident = resident(256, 512, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 16384, 32768)

func resident(sizes ...int) (list []*Kernel) {
	for _, warp := range All {
		if warp.Family == Warp && slices.Contains(sizes, warp.Bits) {
			k := *warp
			k.Name, k.Source = fmt.Sprint("resident-", k.Bits), "operations/resident.cu"
			listed(&k.Module)
			list = append(list, &k)
		}
	}
	return list
}
