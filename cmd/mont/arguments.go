package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/files/rows"
)

// These match what was meant as numbers, rightly written or not, and is no mistyped name of a file.
var (
	decimalArgument = regexp.MustCompile(`^[-( ]*\d([-+*/^()!#.,;_ \d]|[eE][-+\d]|[xX][[:xdigit:]]+)*$`)
	hexArgument     = regexp.MustCompile(`^-?[[:xdigit:]][-,;_xX[:xdigit:]]*$`)
	negativeAsFlag  = regexp.MustCompile(`^unknown shorthand flag: '[\d(]'`)
)

// addRowOptions is addOptions for a command that reads rows: from FILE, standard input or its arguments.
func addRowOptions(cmd *cobra.Command, format *rows.Format) *options {
	o := addOptions(cmd)
	o.open = func(args []string) (*input, error) { return openRows(args, *format) }
	cmd.Use = strings.Replace(cmd.Use, "[FILE]", "[FILE | NUMBER...]", 1)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if negativeAsFlag.MatchString(err.Error()) {
			return withHint(errors.New("a negative number looks like a flag"), "put the flags first, then --, then the numbers")
		}
		return err
	})
	return o
}

// openRows opens the one file that args names, or else takes them as numbers.
func openRows(args []string, format rows.Format) (*input, error) {
	pattern := decimalArgument
	if format.Hex {
		pattern = hexArgument
	}
	notNumber := slices.IndexFunc(args, func(arg string) bool { return exists(arg) || !pattern.MatchString(arg) })
	switch {
	case len(args) == 0, len(args) == 1 && notNumber == 0:
		return openInput(args)
	case notNumber >= 0 && exists(args[notNumber]):
		return nil, withHint(usagef("%s is a file, and there are other arguments", args[notNumber]), "give one file, or only numbers")
	case notNumber >= 0:
		return nil, withHint(usagef("argument %d is not a number", notNumber+1), "put an expression in quotes")
	}
	text, err := rowsOf(args, format.Wanted())
	return &input{name: "the arguments", size: -1, arguments: strings.NewReader(text)}, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// rowsOf puts a number for each column on a line. If any argument has a separator, each is a row.
func rowsOf(args, columns []string) (string, error) {
	if slices.ContainsFunc(args, func(arg string) bool { return strings.ContainsAny(arg, ",;") }) {
		return strings.Join(args, "\n"), nil
	}
	if len(args) == 1 && len(strings.Fields(args[0])) == len(columns) {
		return args[0], nil
	}
	if len(args)%len(columns) != 0 {
		return "", usagef("expected %s for each row, but there are %d number(s)", strings.Join(columns, ", "), len(args))
	}
	var text strings.Builder
	for row := range slices.Chunk(args, len(columns)) {
		fmt.Fprintf(&text, "\"%s\"\n", strings.Join(row, `","`))
	}
	return text.String(), nil
}
