package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/internal/files/output"
)

const standardOutput = "-"

// outputs holds the files that a report goes to.
type outputs struct {
	json, csv, benchstat, table string
	plots                       []string
	// summary has standard output get one screen in place of the table.
	summary bool
}

func addOutputFlags(cmd *cobra.Command) *outputs {
	o, flags := &outputs{summary: cmd.Use == rootName}, cmd.Flags()
	flags.StringVar(&o.json, "json", "", "write every sample to `FILE`, or to - in place of the table")
	flags.StringVar(&o.csv, "csv", "", "write a line for each row to `FILE`, or to -")
	flags.StringVar(&o.benchstat, "benchstat", "", "write Go's benchmark format to `FILE`, or to -")
	flags.StringVar(&o.table, "table", "", "write the table to `FILE` as well")
	flags.StringArrayVar(&o.plots, "plot", nil, "draw latency and rate in `FILE`, which ends in .svg or .png (may be repeated)")
	return o
}

type destination struct {
	path  string
	write func(*report.Report, io.Writer) error
}

// destinations has JSON first, since the rest can be made from it.
func (o *outputs) destinations() []destination {
	all := []destination{
		{o.json, (*report.Report).WriteJSON}, {o.csv, (*report.Report).WriteCSV},
		{o.benchstat, (*report.Report).WriteBenchstat}, {o.table, (*report.Report).WriteTable},
	}
	if !slices.ContainsFunc(all, func(d destination) bool { return d.path == standardOutput }) {
		write := (*report.Report).WriteTable
		if o.summary {
			write = (*report.Report).WriteSummary
		}
		all = append(all, destination{standardOutput, write})
	}
	for _, path := range o.plots {
		all = append(all, destination{path, func(r *report.Report, w io.Writer) error { return r.WritePlot(w, plotFormat(path)) }})
	}
	return slices.DeleteFunc(all, func(d destination) bool { return d.path == "" })
}

func plotFormat(path string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
}

// check finds the mistakes that would otherwise show only after the measuring.
func (o *outputs) check() error {
	for _, path := range o.plots {
		if format := plotFormat(path); format != "svg" && format != "png" {
			return fmt.Errorf("--plot %s: the name must end in .svg or .png", path)
		}
	}
	taken := map[string]bool{}
	for _, d := range o.destinations() {
		if taken[filepath.Clean(d.path)] {
			return fmt.Errorf("two outputs would go to %s", d.path)
		}
		taken[filepath.Clean(d.path)] = true
		if info, err := os.Stat(filepath.Dir(d.path)); err != nil || !info.IsDir() {
			return fmt.Errorf("cannot write %s: there is no folder %s", d.path, filepath.Dir(d.path))
		}
		if d.path != standardOutput {
			file, err := output.Create(d.path, 0o666)
			if err != nil {
				return err
			}
			file.Discard()
		}
	}
	return nil
}

// write tries every destination, so that one failure does not lose the figures.
func (o *outputs) write(r *report.Report) error {
	var errs []error
	for _, d := range o.destinations() {
		var content bytes.Buffer
		err := d.write(r, &content)
		if err == nil && d.path == standardOutput {
			_, err = content.WriteTo(os.Stdout)
		} else if err == nil {
			err = replace(d.path, content.Bytes())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// replace leaves a file as it was unless all the content is written.
func replace(path string, content []byte) error {
	file, err := output.Create(path, 0o666)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.Commit()
}

// maxFileBytes bounds a file that verify or render reads.
const maxFileBytes = 64 << 20

// checkSize refuses a file over the limit without reading it.
func checkSize(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Size() > maxFileBytes {
		return fmt.Errorf("%s is over the limit of %d MiB", path, maxFileBytes>>20)
	}
	return nil
}

func newRenderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "render FILE...", Short: "Write tables and plots again from what --json saved", Args: cobra.MinimumNArgs(1),
	}
	bits := cmd.Flags().IntSlice("bits", nil, "keep only these sizes")
	series := cmd.Flags().StringSlice("strategies", nil, "keep only these series")
	settings := cmd.Flags().StringSlice("variant", nil, "keep only the rows with all of these settings, such as modulus=one,form=packed")
	out := addOutputFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if err := out.check(); err != nil {
			return err
		}
		r, err := readReports(paths)
		if err != nil {
			return failed(err)
		}
		r.Rows = slices.DeleteFunc(r.Rows, func(row report.Row) bool {
			lacks := func(setting string) bool { return !slices.Contains(strings.Split(row.Variant, "/"), setting) }
			return len(*bits) > 0 && !slices.Contains(*bits, row.Bits) ||
				len(*series) > 0 && !slices.Contains(*series, row.Series) || slices.ContainsFunc(*settings, lacks)
		})
		if len(r.Rows) == 0 {
			return errors.New("no row matches --bits, --strategies and --variant")
		}
		return failed(out.write(r))
	}
	return cmd
}

// readReports joins reports of one machine. Where several have timed the same
// row, the last one's stands.
func readReports(paths []string) (*report.Report, error) {
	var whole *report.Report
	for _, path := range paths {
		if err := checkSize(path); err != nil {
			return nil, err
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		r, err := report.Read(io.LimitReader(file, maxFileBytes))
		file.Close()
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		case whole == nil:
			whole = r
			continue
		case !slices.Equal(hardware(whole), hardware(r)):
			return nil, fmt.Errorf("%s and %s come from different machines, so their rows cannot share a table", paths[0], path)
		}
		whole.Command += "; " + r.Command
		whole.Machine = append(whole.Machine, slices.DeleteFunc(r.Machine, func(line string) bool { return slices.Contains(whole.Machine, line) })...)
		for _, row := range r.Rows {
			at := slices.IndexFunc(whole.Rows, func(old report.Row) bool {
				return old.Panel == row.Panel && old.Count == row.Count && old.Series == row.Series
			})
			if at < 0 {
				whole.Rows = append(whole.Rows, row)
			} else if len(row.Time) > 0 || row.Failed {
				whole.Rows[at] = row
			}
		}
	}
	return whole, nil
}

// hardware returns the lines about a machine that do not depend on the suite or its flags.
func hardware(r *report.Report) []string {
	return slices.DeleteFunc(slices.Clone(r.Machine), func(line string) bool { return strings.HasPrefix(line, aesNote) })
}
