package memory

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASpareIsLentOnceAndCanBeCollected(t *testing.T) {
	var spares Spares[[]byte]
	buffer := spares.Get()
	*buffer = make([]byte, 100)
	spares.Put(buffer)
	require.True(t, buffer == spares.Get())
	require.Empty(t, *spares.Get())

	spares.Put(buffer)
	runtime.GC()
	require.Empty(t, *spares.Get())
}
