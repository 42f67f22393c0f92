package main

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

func TestAnInterruptKeepsTheRowsOfAStuckSuite(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	cmd := newSuite(&cobra.Command{SilenceErrors: true, SilenceUsage: true}, defaultBudget, func(_ context.Context, s *session) error {
		s.add(report.Row{Count: 7})
		interrupt()
		<-t.Context().Done()
		return nil
	})
	path := filepath.Join(t.TempDir(), "run.json")
	cmd.SetArgs([]string{"--json", path})
	err := cmd.ExecuteContext(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorAs(t, err, &failure{})
	r, err := readReports([]string{path})
	require.NoError(t, err)
	require.Equal(t, []report.Row{{Count: 7}}, r.Rows)
}
