// Package kernels holds the hand-written CUDA sources, the PTX that
// scripts/build-kernels compiles from them, and the one table of sizes that both
// the compiler and the back end read. It serves montgpu's own packages, and what
// it exports changes with the kernels.
package kernels

import (
	"bytes"
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/montgpu/montgpu/kernels/internal/ptx"
)

//go:embed ptx
var compiled embed.FS

// Module is one source file, compiled with one set of flags.
type Module struct {
	// Name is that of its PTX file, without the extension.
	Name   string
	Source string
	// Capability is the least that it runs on: 80 for 8.0. Code for 9.0 uses
	// instructions that no other capability has, older or newer.
	Capability int
	// Flags holds the source's build flags, as NAME=value separated by spaces.
	Flags string
	// Threads and Shared are a block's threads and bytes of shared memory.
	Threads, Shared int
}

// Hopper's capability, and the most shared memory that its blocks can have.
const hopper, hopperShared = 90, 227 << 10

// RunsOn reports whether a device can run the module.
func (m *Module) RunsOn(capability, sharedPerBlock int) bool {
	return m.Shared <= sharedPerBlock && (capability == m.Capability || capability > m.Capability && m.Capability != hopper)
}

func (m *Module) String() string { return m.Name }

// Block returns Threads and Shared.
func (m *Module) Block() (threads, shared int) { return m.Threads, m.Shared }

// PTX returns the compiled module.
func (m *Module) PTX() ([]byte, error) {
	file, err := compiled.ReadFile(m.path())
	if err != nil {
		return nil, err
	}
	return ptx.Inflate(file)
}

// newestCUDA is the version whose compiler makes the PTX.
const newestCUDA = 12040

// LoadsUnder reports whether a driver that supports some version of CUDA, from 12.0 on, can load the module.
// All can that are PTX 8.0. In a few the compiler has put hints that are newer.
func (m *Module) LoadsUnder(cudaVersion int) bool {
	if cudaVersion >= newestCUDA {
		return true
	}
	text, err := m.PTX()
	return err == nil && bytes.Contains(text, []byte("\n.version 8.0\n"))
}

// Size returns the length of the module's PTX, or 0 if it has not been compiled.
func (m *Module) Size() int64 { return sizes()[m.path()] }

// sizes is kept because every plan for a kernel that is not loaded asks for one.
var sizes = sync.OnceValue(func() map[string]int64 {
	byPath := map[string]int64{}
	for _, m := range Modules() {
		if file, err := compiled.ReadFile(m.path()); err == nil {
			byPath[m.path()] = ptx.Size(file)
		}
	}
	return byPath
})

func (m *Module) path() string { return "ptx/" + m.Name + ".ptx.gz" }

// Recipe returns the module's line for scripts/build-kernels: output,
// architecture, source and flags.
func (m *Module) Recipe() string {
	arch := fmt.Sprint("compute_", m.Capability)
	if m.Capability == hopper {
		arch += "a"
	}
	return strings.Join(append([]string{m.path(), arch, m.Source}, strings.Fields(strings.ReplaceAll(" "+m.Flags, " ", " -D"))...), " ")
}

// others holds the modules that do not follow the schedule.
var others []*Module

// listed returns m, and has [Modules] list it.
func listed(m *Module) *Module {
	others = append(others, m)
	return m
}

// Modules lists every arithmetic module.
func Modules() []*Module {
	modules := slices.Clone(others)
	for _, k := range All {
		modules = append(modules, &k.Module)
	}
	return modules
}
