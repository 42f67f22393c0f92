package output

import (
	"os"

	"golang.org/x/sys/unix"
)

// atomicWrite is PIPE_BUF: a pipe takes a write of this length whole or not at all.
const atomicWrite = 4096

// makeRoom doubles a pipe, so that a write ends even if the reader has stalled.
// Where that fails, as for any other file, the write ends when the reader goes on.
func makeRoom(file *os.File) {
	conn, err := file.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) {
		if size, err := unix.FcntlInt(fd, unix.F_GETPIPE_SZ, 0); err == nil {
			_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 2*size)
		}
	})
}
