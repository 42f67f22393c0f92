package figures

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

// Part is some measurements that are taken together.
type Part struct {
	Name, About string
	// OnCPU says that the part needs no GPU.
	OnCPU    bool
	Commands []Command
}

// Command is a program that measures something. The program is found on the PATH.
type Command struct {
	// Text is the command as a reader would type it.
	Text string
	Args []string

	environment []string
	// read fills in a run from the program's standard output.
	read func(run *Run, output []byte) error
}

// Measurement is what is kept of a part.
type Measurement struct {
	Commit  string    `json:"commit"`
	Date    time.Time `json:"date"`
	Machine []string  `json:"machine"`
	Runs    []Run     `json:"runs"`
}

// Run is the outcome of one command, in one of three forms.
type Run struct {
	Command    string         `json:"command"`
	Report     *report.Report `json:"report,omitempty"`
	Benchmarks []Benchmark    `json:"benchmarks,omitempty"`
	Text       string         `json:"text,omitempty"`
}

func montbench(arguments string) Command {
	text := "montbench " + arguments
	return Command{Text: text, Args: strings.Fields(text + " --json -"), read: func(run *Run, output []byte) (err error) {
		run.Report, err = report.Read(bytes.NewReader(output))
		return err
	}}
}

// goBenchmark runs a package's compiled tests. Each flag has the form -name=value.
func goBenchmark(pkg, pattern string, flags ...string) Command {
	c := Command{
		Text: strings.Join(append([]string{"go test ./" + pkg, "-run '^$'", "-bench '" + pattern + "'"}, flags...), " "),
		Args: []string{path.Base(pkg) + ".test", "-test.run=^$", "-test.bench=" + pattern},
		read: readBenchmarks,
	}
	for _, flag := range flags {
		c.Args = append(c.Args, "-test."+strings.TrimPrefix(flag, "-"))
	}
	return c
}

func pythonScript(arguments string) Command {
	text := "python3 python/" + arguments
	return Command{Text: text, Args: strings.Fields(text), read: readBenchmarks}
}

// verbatim is a command whose output is kept as it is.
func verbatim(text string) Command {
	return Command{Text: text, Args: strings.Fields(text), read: func(run *Run, output []byte) error {
		run.Text = strings.TrimSpace(string(output))
		return nil
	}}
}

// with sets a variable of the environment, given as NAME=value.
func (c Command) with(variable string) Command {
	c.Text = variable + " " + c.Text
	c.environment = append(slices.Clone(c.environment), variable)
	return c
}

func (c Command) run(ctx context.Context, log io.Writer) (Run, error) {
	program := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	program.Env = append(os.Environ(), c.environment...)
	program.Stderr = log
	output, err := program.Output()
	run := Run{Command: c.Text}
	if err == nil {
		err = c.read(&run, output)
	}
	if err != nil {
		_, _ = log.Write(output) // a benchmark writes its failure there
		return Run{}, fmt.Errorf("%s: %w", c.Text, err)
	}
	return run, nil
}

// Take runs the part's commands, and tells the log how long each took. A wrong result is an error.
func (p Part) Take(ctx context.Context, commit string, log io.Writer) (*Measurement, error) {
	// Any report describes the machine.
	probe, err := montbench("modmul --bits 64 --counts 1 --strategies math/big --runs 1").run(ctx, log)
	if err != nil {
		return nil, err
	}
	m := &Measurement{Commit: commit, Date: probe.Report.Date, Machine: probe.Report.Machine}
	if !p.OnCPU && m.hardware("GPU 0: ") == "" {
		return nil, errors.New("it needs a GPU, and 'mont devices' says why there is none")
	}

	for _, c := range p.Commands {
		start := time.Now()
		run, err := c.run(ctx, log)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(log, "%4.0f s  %s\n", time.Since(start).Seconds(), c.Text)
		run.logNotes(log)
		m.Runs = append(m.Runs, run)
	}
	return m, nil
}

// logNotes shows which rows were left out, or were not timed as planned.
func (r Run) logNotes(log io.Writer) {
	if r.Report == nil {
		return
	}
	for _, row := range r.Report.Rows {
		if row.Note != "" && row.Role != report.Baseline {
			fmt.Fprintf(log, "        %v, %d %s, %s: %s\n", row.Panel, row.Count, row.Unit, row.Series, row.Note)
		}
	}
}

// hardware returns the rest of the machine's line that begins so, or "".
func (m *Measurement) hardware(prefix string) string {
	for _, line := range m.Machine {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return rest
		}
	}
	return ""
}

// JSON returns the content of the measurement's file.
func (m *Measurement) JSON() ([]byte, error) {
	content, err := json.MarshalIndent(m, "", " ")
	return append(content, '\n'), err
}

// File returns where the part's measurement is kept, from the top of the repository.
func (p Part) File() string { return "docs/figures/" + p.Name + ".json" }
