package main

import (
	"context"
	"math/big"
	"slices"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/files/rows"
	"github.com/montgpu/montgpu/montgomery"
)

const rowsHelp = `
Fields are separated by commas, semicolons, tabs or spaces. A header may put the
columns in another order, and lets the file have other columns too. Numbers are
decimal, hex after 0x, or expressions such as 2^127-1. A remark begins with # or //.

Results are written one a line, in the order of the rows. A row that fails is
reported with its line number and leaves an empty line.`

// operation computes a batch from its columns.
type operation func(ctx context.Context, e *montgomery.Engine, columns [][]*big.Int) ([]*big.Int, error)

// operands is a row, of up to three numbers.
type operands [3]*big.Int

func newExpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exp [FILE]",
		Short: "Compute base^exponent mod modulus for each row",
		Long:  "Compute base^exponent mod modulus for each row of FILE or standard input.\nThe time taken depends on the numbers, so it does not hide secrets.\n" + rowsHelp,
		Example: `  mont exp 4 13 497
  mont exp --exponent 65537 --modulus 0xc5a1b3 bases.txt -o results.txt`,
	}
	cmd.Flags().String("exponent", "", "raise every base to `E`; the rows then have no exponent")
	modExp := func(ctx context.Context, e *montgomery.Engine, c [][]*big.Int) ([]*big.Int, error) {
		return e.ModExp(ctx, c[0], c[1], c[2])
	}
	return arithmetic(cmd, modExp,
		operand([]string{"base"}, "x", "a", "b", "c", "g", "value", "number", "message"),
		operand([]string{"exponent", "exp"}, "y", "e", "d", "power"),
		modulusColumn)
}

func newMulCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "mul [FILE]",
		Short:   "Compute x*y mod modulus for each row",
		Long:    "Compute x*y mod modulus for each row of FILE or standard input.\n" + rowsHelp,
		Example: "  mont mul 6 7 10\n  mont mul --hex --modulus fffffffb pairs.csv",
	}
	modMul := func(ctx context.Context, e *montgomery.Engine, c [][]*big.Int) ([]*big.Int, error) {
		return e.ModMul(ctx, c[0], c[1], c[2])
	}
	return arithmetic(cmd, modMul, operand([]string{"x"}, "a"), operand([]string{"y"}, "b"), modulusColumn)
}

func operand(names []string, symbols ...string) rows.Column {
	return rows.Column{Names: names, Symbols: symbols, MaxBits: montgomery.MaxOperandBits}
}

var modulusColumn = rows.Column{
	Names: []string{"modulus", "mod", "modulo"}, Symbols: []string{"m", "n", "p"}, MaxBits: montgomery.MaxModulusBits,
}

// arithmetic completes a command whose rows are numbers. --modulus fixes the last
// column, and a flag with the name of another fixes that.
func arithmetic(cmd *cobra.Command, op operation, columns ...rows.Column) *cobra.Command {
	format := rows.Format{Columns: columns}
	cmd.Flags().String("modulus", "", "use the modulus `N` for every row; the rows then have none")
	cmd.Flags().BoolVar(&format.Hex, "hex", false, "read all numbers as hex, those of flags too, and write hex")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return fixColumns(cmd, format) }
	cmd.RunE = addRowOptions(cmd, &format).run(func(ctx context.Context, s *session) error { return computeRows(ctx, s, op, format) })
	return cmd
}

func fixColumns(cmd *cobra.Command, format rows.Format) (err error) {
	for i := range format.Columns {
		column := &format.Columns[i]
		flag := column.Names[0]
		if i == len(format.Columns)-1 {
			flag = "modulus"
		}
		if !cmd.Flags().Changed(flag) {
			continue
		}
		if column.Fixed, err = numberFlag(cmd, flag, format.Hex, column.MaxBits); err != nil {
			return err
		}
		if column.Names[0] == "modulus" && column.Fixed.Sign() <= 0 {
			return usagef("--modulus is not positive")
		}
	}
	return nil
}

func computeRows(ctx context.Context, s *session, op operation, format rows.Format) error {
	engine, err := s.engine()
	if err != nil {
		return err
	}
	defer engine.Close()

	table, radix, growth := s.table(format), radixOf(format.Hex), 0
	n := len(format.Columns)
	if m := format.Columns[n-1].Fixed; m != nil {
		growth = m.BitLen() / 3 // the digits of a result, however short its row
	}
	return pipeline[operands, *big.Int]{
		parse: func(text []byte) (row operands, err error) {
			err = table.Parse(text, row[:n])
			return row, err
		},
		compute: func(ctx context.Context, batch []operands) ([]*big.Int, error) {
			columns := [][]*big.Int{column(batch, 0)}
			for i := 1; i < n; i++ {
				columns = append(columns, shared(column(batch, i)))
			}
			return op(ctx, engine, columns)
		},
		format: func(dst []byte, result *big.Int) []byte { return result.Append(dst, radix) },
		growth: growth,
	}.run(ctx, s, table)
}

func (s *session) table(format rows.Format) *rows.Table {
	format.OnlyRows = s.in.arguments != nil
	return rows.NewTable(s.in, format, s.warnAt)
}

func radixOf(hex bool) int {
	if hex {
		return 16
	}
	return 10
}

func column(batch []operands, index int) []*big.Int {
	numbers := make([]*big.Int, len(batch))
	for i, row := range batch {
		numbers[i] = row[index]
	}
	return numbers
}

// shared returns one number if all are equal, for which the engine has faster kernels.
func shared(numbers []*big.Int) []*big.Int {
	if slices.ContainsFunc(numbers, func(n *big.Int) bool { return n != numbers[0] && n.Cmp(numbers[0]) != 0 }) {
		return numbers
	}
	return numbers[:1]
}
