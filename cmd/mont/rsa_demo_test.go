package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheDemoNamesEachWinner(t *testing.T) {
	coarse := demoTimes{one: 10 * time.Millisecond, all: 20 * time.Millisecond}
	fine := demoTimes{one: 700 * time.Microsecond, all: 50 * time.Millisecond}
	require.Equal(t,
		"For one message fine beats coarse (0.70 ms against 10.00), and for 500 coarse beats fine (20.00 ms against 50.00).\n",
		demoVerdict(coarse, fine, 500))
}
