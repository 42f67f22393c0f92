package memory

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWipeClearsAllOfItsBytesAndNoOthers(t *testing.T) {
	for _, n := range []int{0, 1, wipedAtOnce, 3*wipedAtOnce + 1} {
		data := bytes.Repeat([]byte{1}, n+1)
		Wipe(data[:n])
		assert.Equal(t, n, bytes.IndexByte(data, 1))
	}
}
