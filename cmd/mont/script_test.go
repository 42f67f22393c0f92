package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"mont": main}) }

// scriptCommands are the commands that scripts have beside testscript's own.
// Another test file may add to them in its init.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){"status": status}

// TestScripts runs testdata/script/*.txtar. The condition [gpu] holds where
// there is a usable GPU, and [race] under the race detector.
func TestScripts(t *testing.T) {
	testdata, err := filepath.Abs("../../testdata")
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Cmds:                scriptCommands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", testdata)
			for _, name := range []string{"LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES"} {
				if value, ok := os.LookupEnv(name); ok {
					env.Setenv(name, value)
				}
			}
			// The race detector otherwise sleeps for a second in each process.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name == "race" {
				build, ok := debug.ReadBuildInfo()
				return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}), nil
			}
			if name != "gpu" {
				return false, errors.New("unknown condition")
			}
			engine, err := montgomery.Open(montgomery.Config{Backend: montgomery.CUDA})
			if err != nil {
				return false, nil
			}
			return true, engine.Close()
		},
	})
}

// status is "status N PROGRAM ARGS...": exec, expecting that exit status.
func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARGS...")
	}
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
