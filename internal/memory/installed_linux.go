package memory

import "syscall"

// installed returns the machine's memory and swap. Linux may be set to map more
// than that, and then kills the process that uses it.
func installed() int64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return most
	}
	return (int64(info.Totalram) + int64(info.Totalswap)) * int64(info.Unit)
}
