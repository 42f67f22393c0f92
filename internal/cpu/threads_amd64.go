//go:build !purego

package cpu

//go:generate go run -C gen . -out ../cpuid_amd64.s -stubs ../cpuid_amd64.go -pkg cpu

// threadsPerCore is more than one on a processor with hyperthreads.
func threadsPerCore() int {
	const topology = 0xb // the leaf whose first level is that of a core's threads
	if highest, _ := cpuid(0); highest < topology {
		return 1
	}
	_, threads := cpuid(topology)
	return max(int(threads&0xffff), 1)
}
