//go:build linux && !race

package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The race detector needs more address space than the cap leaves.
func TestRunsBeyondTheMemory(t *testing.T) {
	for _, args := range []string{
		"ops --ops mul --count 4194304 --bits 32768",
		"aes --kib 4194304 --backends cpu",
		"rsa --counts 4194304 --bits 4096",
		"prime --ops test --counts 4194304 --bits 32768 --baselines=false",
		"modmul --counts 8000000 --bits 4096 --limit 1h --strategies cpu-coarse",
	} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -v 4000000; CUDA_VISIBLE_DEVICES=-1 exec montbench "+args)
		_, err := cmd.Output()
		var exit *exec.ExitError
		require.ErrorAs(t, err, &exit, args)
		assert.Equal(t, 1, exit.ExitCode(), args)
		assert.Regexp(t, `^montbench: .*the run needs about \d+ MiB of memory, and there is room for \d+ MiB; lower --\w+\n$`, string(exit.Stderr))
	}
}
