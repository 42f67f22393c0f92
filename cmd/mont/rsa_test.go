package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/need"
)

// TestRSAScripts runs testdata/rsa/*.txtar, with the test keys in $KEYS.
func TestRSAScripts(t *testing.T) { runRSAScripts(t, "testdata/rsa") }

func TestRSAWithOpenSSL(t *testing.T) {
	_, err := exec.LookPath("openssl")
	need.Or(t, "openssl", err)
	runRSAScripts(t, "testdata/rsa/openssl")
}

func runRSAScripts(t *testing.T, dir string) {
	keys, err := filepath.Abs("../../testdata/keys")
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir: dir, RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "join": joinFiles, "numbers": writeNumbers},
		Setup: func(env *testscript.Env) error {
			env.Setenv("KEYS", keys)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}

// joinFiles is "join OUT FILES...".
func joinFiles(ts *testscript.TestScript, _ bool, args []string) {
	var all strings.Builder
	for _, name := range args[1:] {
		all.WriteString(ts.ReadFile(name))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(all.String()), 0o600))
}

// writeNumbers is "numbers OUT": 1500 different messages, one a line.
func writeNumbers(ts *testscript.TestScript, _ bool, args []string) {
	var lines bytes.Buffer
	for i := range 1500 {
		fmt.Fprintln(&lines, base64.StdEncoding.EncodeToString(fmt.Append(nil, i)))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), lines.Bytes(), 0o600))
}
