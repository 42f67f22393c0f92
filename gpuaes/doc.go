// Package gpuaes is AES-128, AES-192 and AES-256 for large messages, on CUDA, on
// OpenCL or on every core of the CPU. Its results are those of [crypto/aes].
//
// [Open] returns an [Engine], and [Engine.NewCipher] a [Cipher] for one key. Its
// methods take a context and return errors; [Cipher.NewCTR] and [Cipher.NewGCM]
// adapt them to the interfaces of [crypto/cipher].
//
// Data must cross the bus twice, so a GPU pays only for messages of megabytes,
// and chiefly from a [Buffer]. The zero [Config] uses one only where it does.
//
// In every method, dst and src must be the same memory or not overlap. After
// cancellation or a device's failure, the contents of dst are undefined.
//
// # Secrets
//
// A key is on the device only during a call, and is wiped before it returns.
// Copies of the data stay in the engine's buffers until it is closed.
//
// The kernels look up tables at addresses that depend on the key. On NVIDIA GPUs
// the tables are laid out so that every look-up takes the same time. That does
// not hold on other devices, which only the [OpenCL] back end uses.
package gpuaes
