// Package terms explains the strategies to someone who first meets them in a command's output.
package terms

// OnCPU and OnGPU say what the strategies are there. No line is over 100 columns.
const (
	OnCPU = `A core's vector instructions work on several words at once, each in a lane.
Coarse gives each number a lane of its own. Fine has all the lanes work together on one number.
`
	OnGPU = `Coarse gives each number one thread of the GPU. Fine has a block of threads work together on it.
Warp gives it 4 to 32 threads, and tensor uses the GPU's matrix multipliers.
`
)
