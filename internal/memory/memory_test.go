package memory

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFits(t *testing.T) {
	assert.True(t, Fits(0))
	assert.True(t, Fits(8<<20))
	assert.False(t, Fits(math.MaxInt64))
	assert.True(t, Fits(Room()/2))
	assert.False(t, Fits(2*Room()))
}
