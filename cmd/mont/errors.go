package main

import "fmt"

// runError is the failure of a command that was called rightly. Only
// [options.run] makes one, so whatever cobra refuses is a wrong call.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

// usageError is a wrong call, even where it is found during a run.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// hinted is an error that knows what the user can do about it.
type hinted interface {
	error
	Hint() string
}

type hintError struct {
	error
	hint string
}

func (e hintError) Unwrap() error { return e.error }
func (e hintError) Hint() string  { return e.hint }

// withHint has the hint printed on the line after the error.
func withHint(err error, hint string) error { return hintError{err, hint} }
