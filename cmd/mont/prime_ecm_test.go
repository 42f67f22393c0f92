package main

import (
	"math/big"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery/prime"
)

func TestECMWritesItsCheckpointWhenOneIsDue(t *testing.T) {
	run, err := prime.NewECMRun([]*big.Int{big.NewInt(1009 * 1013)}, prime.Curves{B1: 100})
	require.NoError(t, err)
	folder := t.TempDir()
	name := filepath.Join(folder, "run.json")
	job := &ecmJob{ecmFlags: &ecmFlags{checkpoint: name}, batch: &ecmBatch{ECMRun: run}, session: &session{console: newConsole()}}
	defer job.session.console.close()

	require.NoError(t, job.pause())
	require.NoError(t, os.Remove(name), "the first pause writes one")
	require.NoError(t, job.pause())
	require.NoFileExists(t, name)

	job.checkpointed = job.checkpointed.Add(-checkpointInterval)
	require.NoError(t, job.pause())
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	require.NoError(t, run.Restore(text))

	require.NoError(t, os.RemoveAll(folder))
	job.checkpointed = job.checkpointed.Add(-checkpointInterval)
	require.NoError(t, job.pause(), "a later failure does not end the run")
}
