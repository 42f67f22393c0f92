package kernels

// Lists is the module of lists.cu, which goes with each of [Resident]. It widens short numbers, and sorts entries into lists.
var Lists = listed(&Module{Name: "resident-lists", Source: "operations/lists.cu", Capability: 70, Flags: "THREADS=64", Threads: 64})
