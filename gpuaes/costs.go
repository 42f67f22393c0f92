package gpuaes

import (
	"time"

	"github.com/montgpu/montgpu/internal/aesgpu"
)

// These are the model's first guesses, for a Hopper GPU and its host. To measure them again, run
//
//	montbench aes --mode ctr,gcm,cbc --backends cuda,cpu
//
// The shortest input shows the fixed costs, and the longest the rates.
const (
	// startTime is what the first use of a GPU costs.
	startTime = time.Second
	// These are the fixed costs of a call on the GPU, of its hash, and of setting
	// other cores to work.
	callTime, hashTime, wakeTime = 60 * time.Microsecond, 150 * time.Microsecond, 100 * time.Microsecond
	// The copies bound every mode on a GPU, at so many bytes a nanosecond from ordinary and from pinned memory.
	stagedRate, pinnedRate = 8, 38
)

// coreRates are in bytes a nanosecond, for each core that works.
var coreRates = map[aesgpu.Mode]float64{
	aesgpu.CTR: 2, aesgpu.EncryptBlocks: 0.8, aesgpu.DecryptBlocks: 0.8, aesgpu.DecryptCBC: 0.7, aesgpu.Seal: 2.7, aesgpu.Open: 2.7,
}
