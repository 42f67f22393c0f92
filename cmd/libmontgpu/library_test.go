//go:build cgo && linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/need"
)

const root = "../.."

// TestLibrary builds the shared library, and uses it from C and from Python.
func TestLibrary(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the engine again, as a shared library")
	}
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("it needs Go, to build the shared library")
	}
	// Reading what the tests use also tells go test's cache about it.
	work := t.TempDir()
	for _, folder := range []string{"python", "cmd/libmontgpu"} {
		require.NoError(t, os.CopyFS(filepath.Join(work, folder), os.DirFS(filepath.Join(root, folder))))
	}
	packages := filepath.Join(work, "python")
	libraries := filepath.Join(packages, "montgpu")
	succeed(t, exec.Command(root+"/scripts/build-library", filepath.Join(libraries, "libmontgpu.so")))

	runC := func(t *testing.T, source string) string {
		program := filepath.Join(t.TempDir(), "program")
		succeed(t, exec.Command("cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread", "-I.",
			"-o", program, source, "-L"+libraries, "-Wl,-rpath,"+libraries, "-lmontgpu"))
		cmd := exec.Command(program)
		cmd.Env = append(os.Environ(), "GOGC=1")
		return succeed(t, cmd)
	}
	t.Run("example", func(t *testing.T) {
		const want = "item 1 failed: the modulus is not positive\nz[0] = 445\nz[1] = 0\nz[2] = 16\nsum = 9.25\n"
		require.Equal(t, want, runC(t, "example/example.c"))
	})
	t.Run("mistakes", func(t *testing.T) { require.Empty(t, runC(t, "testdata/mistakes.c")) })
	t.Run("ignored status", func(t *testing.T) {
		compile := exec.Command("cc", "-Werror", "-include", "montgpu.h", "-c", "-o", os.DevNull, "-x", "c", "-")
		compile.Stdin = strings.NewReader("void f(void) { montgpu_set_threads(0, 1); }")
		output, err := compile.CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(output), "unused-result")
	})

	pytest := func(t *testing.T, command ...string) {
		cmd := exec.Command(command[0], append(command[1:], "-q", "-p", "no:cacheprovider")...)
		cmd.Dir = root
		cmd.Env = append(os.Environ(), "PYTHONPATH="+packages)
		t.Log(succeed(t, cmd))
	}
	t.Run("python", func(t *testing.T) {
		pytest(t, python(t, "python", "numpy, pytest"), "-m", "pytest", "--ignore", "python/tests/test_ray.py")
	})
	t.Run("ray", func(t *testing.T) {
		interpreter := python(t, "ray", "pytest, ray, pandas, pyarrow, fsspec")
		if output, err := exec.Command(root+"/scripts/without-network", "true").CombinedOutput(); err != nil {
			t.Skipf("needs a network namespace: %v: %s", err, output)
		}
		pytest(t, "scripts/without-network", interpreter, "-m", "pytest", "python/tests/test_ray.py")
	})
}

// python returns an interpreter that has some modules: the one that scripts/install-python makes, or else that on PATH.
func python(t *testing.T, feature, modules string) string {
	interpreter := "python3"
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), os.ExpandEnv("$HOME/.cache"))
	if installed, err := exec.LookPath(filepath.Join(cache, "montgpu/python-3.12/bin/python")); err == nil {
		interpreter = installed
	}
	if err := exec.Command(interpreter, "-c", "import "+modules).Run(); err != nil {
		need.Or(t, feature, fmt.Errorf("%s cannot import %s; run scripts/install-python", interpreter, modules))
	}
	return interpreter
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v:\n%s", cmd, output)
	return string(output)
}
