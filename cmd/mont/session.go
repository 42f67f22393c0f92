package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/montgpu/montgpu/internal/files/output"
	"github.com/montgpu/montgpu/montgomery"
)

// session is one run of a command.
type session struct {
	// backend is the value of --backend.
	backend string
	// in is FILE or standard input.
	in *input
	// out is the file of -o or standard output. It is not buffered.
	out *output.File
	// toTerminal says that out is a terminal, which is no place for binary data.
	toTerminal bool

	console       *console
	items, failed int
	hinted        map[string]bool
	// hasResult says that some line has one, if only in part.
	hasResult bool
}

// body is what a command does. If it returns an error, a file named by -o is
// left as it was.
type body func(ctx context.Context, s *session) error

// run returns a cobra RunE that reads the first argument or standard input, and
// writes where the flags say.
func (o *options) run(work body) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if o.output == "" && cmd.Flags().Changed("output") {
			return usagef("-o needs the name of a file")
		}
		err := o.runSession(cmd.Context(), args, work)
		if _, wrongCall := errors.AsType[usageError](err); err == nil || wrongCall {
			return err
		}
		return runError{err}
	}
}

func (o *options) runSession(ctx context.Context, args []string, work body) error {
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stopping = append(stopping, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, stopping...)
	defer stop()

	s := &session{backend: o.backend.value, out: output.Stdout(), console: newConsole(), hinted: map[string]bool{}}
	defer s.console.close()
	if o.output == "" || o.output == "-" {
		s.toTerminal = term.IsTerminal(int(os.Stdout.Fd()))
	} else {
		perm := fs.FileMode(0o666)
		if o.private {
			perm = 0o600
		}
		var err error
		if s.out, err = output.Create(o.output, perm); err != nil {
			return err
		}
		defer s.out.Discard()
		// A closed standard error must not kill the run and leave its partial file.
		signal.Ignore(syscall.SIGPIPE)
	}

	// The work may be stuck in a read or a write, so an interrupt waits
	// only for the end of the line that is being written.
	done := make(chan error, 1)
	go func() { done <- s.run(ctx, o, args, work) }()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	stop() // a second signal kills
	s.out.Stop()
	return errors.New("interrupted")
}

func (s *session) run(ctx context.Context, o *options, args []string, work body) (err error) {
	s.in, err = o.open(args)
	if err != nil {
		return err
	}
	inPlace := s.out.Replaces(s.in.file)
	if !inPlace && s.in.size > 0 && output.Same(os.Stdout, s.in.info) {
		return withHint(usagef("%s is both the input and standard output", s.in.name), "name it with -o to replace it")
	}
	err = work(ctx, s)
	s.in.file.Close() // Windows does not replace an open file
	if err != nil {
		return err
	}
	if s.failed > 0 {
		err = fmt.Errorf("%d of %d failed", s.failed, s.items)
		if inPlace {
			return withHint(err, "the output is also the input, so it was left as it was")
		}
		if !s.hasResult && s.out.IsFile() {
			return fmt.Errorf("%w, so %s was not written", err, s.out.Name())
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := s.out.Commit(); err != nil {
		return err
	}
	return err
}

// warn prints a doubt about the input, which does not end the run.
func (s *session) warn(format string, args ...any) {
	fmt.Fprintf(s.console, "mont: %s\n", fmt.Sprintf(format, args...))
}

func (s *session) warnAt(line int, text string) { s.warn("line %d: %s", line, text) }

// config returns the engine's configuration for --backend.
func (s *session) config() montgomery.Config {
	backends := map[string]montgomery.Backend{"cuda": montgomery.CUDA, "cpu": montgomery.CPU}
	return montgomery.Config{
		Backend: backends[s.backend],
		Logger:  slog.New(slog.NewTextHandler(s.console, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
}

// engine opens an engine on the back end that was asked for. The caller closes it.
func (s *session) engine() (*montgomery.Engine, error) {
	engine, err := montgomery.Open(s.config())
	if err != nil {
		return nil, withHint(err, "--backend auto uses the CPU where there is no GPU")
	}
	return engine, nil
}
