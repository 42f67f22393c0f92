package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cmd/internal/figures"
)

// Most of these need a GPU, where a wrong flag would show only in the middle of a long run.
func TestTheCommandsOfTheFiguresParse(t *testing.T) {
	for _, part := range figures.Parts {
		for _, c := range part.Commands {
			if c.Args[0] != rootName {
				continue
			}
			suite, flags, err := newRoot().Find(c.Args[1:])
			require.NoError(t, err, c.Text)
			require.NoError(t, suite.ParseFlags(flags), c.Text)
			require.Empty(t, suite.Flags().Args(), c.Text)
		}
	}
}
