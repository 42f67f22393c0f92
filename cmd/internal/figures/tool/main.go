// Command tool takes the manual's measurements and writes its tables. scripts/figures builds
// and runs it, at the top of the repository and with the programs that it needs on the PATH.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/montgpu/montgpu/cmd/internal/figures"
	"github.com/montgpu/montgpu/internal/version"
)

func main() {
	list := flag.Bool("list", false, "list the parts and their commands")
	flag.Parse()
	if *list {
		listParts()
		return
	}
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "figures:", err)
		os.Exit(1)
	}
}

func listParts() {
	for _, part := range figures.Parts {
		fmt.Printf("%s: %s\n", part.Name, part.About)
		for _, c := range part.Commands {
			fmt.Println("   ", c.Text)
		}
	}
}

// run takes the named parts, and renders all that there are. A part that fails does not stop the others.
func run(names []string) error {
	parts, err := choose(names)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var errs []error
	for _, part := range parts {
		if err := take(ctx, part); err != nil {
			errs = append(errs, fmt.Errorf("part %s: %w", part.Name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(append(errs, render())...)
}

func choose(names []string) (parts []figures.Part, err error) {
	for _, name := range names {
		chosen := slices.DeleteFunc(slices.Clone(figures.Parts), func(p figures.Part) bool {
			return name != p.Name && (name != "gpu" || p.OnCPU) && (name != "cpu" || !p.OnCPU)
		})
		if len(chosen) == 0 {
			return nil, fmt.Errorf("there is no part %q; --list shows them", name)
		}
		parts = append(parts, chosen...)
	}
	return parts, nil
}

func take(ctx context.Context, part figures.Part) error {
	fmt.Fprintf(os.Stderr, "%s: %s\n", part.Name, part.About)
	m, err := part.Take(ctx, version.Commit(), os.Stderr)
	if err != nil {
		return err
	}
	content, err := m.JSON()
	if err != nil {
		return err
	}
	return write(part.File(), content)
}

func render() error {
	r, err := figures.Render(os.DirFS("."))
	if err != nil {
		return err
	}
	for path, content := range r.Files {
		if err := write(path, content); err != nil {
			return err
		}
	}
	if len(r.Missing) > 0 {
		fmt.Fprintln(os.Stderr, "Not taken yet, so their tables are as they were:", strings.Join(r.Missing, " "))
	}
	if len(r.Outdated) > 0 {
		fmt.Fprintln(os.Stderr, "Taken by other commands than today's, so take them again:", strings.Join(r.Outdated, " "))
	}
	return nil
}

func write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}
