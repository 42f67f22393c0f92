package emulator

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
)

const hostDir = "internal/testkit/emulator/host/"

var compiler = cmp.Or(os.Getenv("CXX"), "g++")

// sources holds the kernels and the emulator's C++, by their paths in the
// repository. They are read at test time, so `go test` sees them change.
var sources = sync.OnceValues(func() (map[string]string, error) {
	root := "."
	for depth := 0; ; depth++ {
		if _, err := os.Stat(filepath.Join(root, hostDir)); err == nil {
			break
		}
		root = filepath.Join(root, "..")
		if depth > 8 {
			return nil, errors.New("the kernels' sources are not in or above the working directory")
		}
	}
	tree, texts := os.DirFS(root), map[string]string{}
	read := func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".cu", ".cuh", ".cl", ".h", ".cpp"}, path.Ext(name)) {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		texts[name] = string(text)
		return err
	}
	return texts, errors.Join(fs.WalkDir(tree, "kernels", read), fs.WalkDir(tree, path.Clean(hostDir), read))
})

func available() error {
	_, compilerErr := exec.LookPath(compiler)
	_, sourceErr := sources()
	return errors.Join(errNotBuilt, compilerErr, sourceErr)
}

// blockRunner is block.cpp, whose symbols every module then finds.
var blockRunner = sync.OnceValues(func() (library, error) {
	texts, err := sources()
	if err != nil {
		return library{}, err
	}
	return compile(included(texts, hostDir+"block.cpp"), true, "-O3", hostDir+"block.cpp")
})

// build returns a kernel source compiled with the given flags.
func build(d *Driver, source string, flags []string) (library, error) {
	if _, err := blockRunner(); err != nil {
		return library{}, err
	}
	texts, _ := sources()
	source = path.Join("kernels", source)
	texts = included(texts, source, hostDir+"ptx.h")
	if d.Rewrite != nil {
		for name, text := range texts {
			texts[name] = d.Rewrite(name, text)
		}
	}
	// A misaligned vector access is a fault on the GPU, so it is a trap here.
	args := []string{"-O1", "-fno-gnu-unique", "-Wl,-Bsymbolic", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"}
	if d.Trace {
		args = append(args, "-fsanitize-coverage=trace-pc", "-fsanitize=kernel-address",
			"--param=asan-instrumentation-with-call-threshold=0", "--param=asan-stack=0", "--param=asan-globals=0")
	}
	return compile(texts, false, slices.Concat(args, flags, []string{"-include", hostDir + "ptx.h", "-x", "c++", source})...)
}

var includeLine = regexp.MustCompile(`#include "(.+)"`)

// included returns some files and all that they include, so that a change to
// another file does not have them compiled again.
func included(texts map[string]string, files ...string) map[string]string {
	found := map[string]string{}
	for i := 0; i < len(files); i++ {
		name := files[i]
		if _, seen := found[name]; seen {
			continue
		}
		found[name] = texts[name]
		for _, match := range includeLine.FindAllStringSubmatch(texts[name], -1) {
			files = append(files, path.Join(path.Dir(name), match[1]))
		}
	}
	return found
}

var compiling sync.Map // a cached file's path to the func that makes it, once

// compile opens a shared object that is cached under a hash of all its inputs.
func compile(texts map[string]string, global bool, args ...string) (library, error) {
	args = append([]string{"-std=c++17", "-shared", "-fPIC", "-fno-strict-aliasing", "-o", "out.so"}, args...)
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q", compiler, args, texts) // a map prints in the order of its keys
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	cached := filepath.Join(cache, "montgpu", "emulator", fmt.Sprintf("%x.so", hash.Sum(nil)[:16]))
	once, _ := compiling.LoadOrStore(cached, sync.OnceValue(func() error { return produce(cached, texts, args) }))
	if err := once.(func() error)(); err != nil {
		return library{}, err
	}
	return openLibrary(cached, global)
}

func produce(cached string, texts map[string]string, args []string) error {
	if _, err := os.Stat(cached); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(cached), 0o755); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(cached), "build")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for name, text := range texts {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	cmd := exec.Command(compiler, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return os.Rename(filepath.Join(dir, "out.so"), cached)
}
