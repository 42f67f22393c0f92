// Package ptx reads the gzip files in which compiled kernels are embedded.
package ptx

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
)

// Inflate returns the PTX in a file.
func Inflate(file []byte) ([]byte, error) {
	text, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}

// Size returns the length of the PTX in a file, with which gzip ends it.
func Size(file []byte) int64 {
	return int64(binary.LittleEndian.Uint32(file[len(file)-4:]))
}
