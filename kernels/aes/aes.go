// Package aes holds the AES and GHASH kernels: the sources that CUDA and OpenCL
// share, and the PTX that scripts/build-kernels compiles from them. It serves
// montgpu's own packages, and what it exports changes with the kernels.
package aes

import (
	"embed"
	"fmt"

	"github.com/montgpu/montgpu/kernels/internal/ptx"
)

//go:embed ptx aes.cl *.h
var files embed.FS

// The shape of a launch.
const (
	// GroupSize is the threads in a group, which CUDA calls a block.
	GroupSize = 256
	// HashKeys is how many of H, H², H⁴, ... the kernels are given.
	HashKeys = 17
)

// Params is what the kernels need for one key and direction. Params in rounds.h
// has the same layout.
type Params struct {
	RoundKeys [15 * 4]uint32
	Table     [256]uint32
	HashKeys  [HashKeys][16]byte
}

// Kernel is a function that every module has.
type Kernel struct {
	Name string
	// Shared is a group's bytes of shared memory.
	Shared int
	// BlocksPerThread is how many AES blocks a thread takes at a time.
	BlocksPerThread int
}

// The kernels.
var (
	CTR           = Kernel{"ctr", 32 << 10, 8}
	PlainCTR      = Kernel{"plainCTR", 4 << 10, 1}
	EncryptBlocks = Kernel{"encryptBlocks", 32 << 10, 1}
	DecryptBlocks = Kernel{"decryptBlocks", 32 << 10, 1}
	DecryptCBC    = Kernel{"decryptCBC", 32 << 10, 1}
	FoldHash      = Kernel{Name: "foldHash"}
)

// Module is the kernels for one key size. Its value is the number of rounds.
type Module int

// Modules lists those for AES-128, AES-192 and AES-256.
var Modules = []Module{10, 12, 14}

// Flags returns the compiler's options.
func (m Module) Flags() string {
	return fmt.Sprintf("-DROUNDS=%d -DGROUP_SIZE=%d -DHASH_KEYS=%d", m, GroupSize, HashKeys)
}

func (m Module) path() string { return fmt.Sprintf("ptx/aes-%d.ptx.gz", 32*(m-6)) }

// Recipe returns the module's line for scripts/build-kernels.
func (m Module) Recipe() string { return "aes/" + m.path() + " compute_70 aes/aes.cu " + m.Flags() }

// PTX returns the module compiled for CUDA.
func (m Module) PTX() ([]byte, error) {
	file, err := files.ReadFile(m.path())
	if err != nil {
		return nil, err
	}
	return ptx.Inflate(file)
}

// OpenCL returns the source of every module in OpenCL C.
func OpenCL() (string, error) {
	var source []byte
	for _, name := range []string{"aes.cl", "rounds.h", "modes.h", "plain.h", "ghash.h"} {
		text, err := files.ReadFile(name)
		if err != nil {
			return "", err
		}
		source = append(source, text...)
	}
	return string(source), nil
}
