//go:build !linux

package output

import "os"

// atomicWrite is 0 since not every system promises to keep a write to a pipe whole.
const atomicWrite = 0

// makeRoom does nothing: only Linux lets a writer enlarge a pipe.
func makeRoom(*os.File) {}
