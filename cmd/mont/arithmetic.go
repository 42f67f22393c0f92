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
decimal, hex after 0x, or expressions such as 2^127-1.

Results are written one a line, in the order of the rows. A row that fails is
reported with its line number and leaves an empty line.`

// operation is ModExp or ModMul.
type operation func(e *montgomery.Engine, ctx context.Context, x, y, m []*big.Int) ([]*big.Int, error)

// operands is a row: x, y and the modulus.
type operands [3]*big.Int

func newExpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exp [FILE]",
		Short: "Compute base^exponent mod modulus for each row",
		Long:  "Compute base^exponent mod modulus for each row of FILE or standard input.\nThe time taken depends on the numbers, so it does not hide secrets.\n" + rowsHelp,
		Example: `  echo 4,13,497 | mont exp
  mont exp --exponent 65537 --modulus 0xc5a1b3 bases.txt -o results.txt`,
	}
	cmd.Flags().String("exponent", "", "raise every base to `E`; the rows then have no exponent")
	return arithmetic(cmd, (*montgomery.Engine).ModExp,
		rows.Column{Names: []string{"base"}, Symbols: []string{"x", "a", "b", "c", "g", "value", "number", "message"}},
		rows.Column{Names: []string{"exponent", "exp"}, Symbols: []string{"y", "e", "d", "power"}})
}

func newMulCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "mul [FILE]",
		Short:   "Compute x*y mod modulus for each row",
		Long:    "Compute x*y mod modulus for each row of FILE or standard input.\n" + rowsHelp,
		Example: "  echo 6,7,10 | mont mul\n  mont mul --hex --modulus fffffffb pairs.csv",
	}
	return arithmetic(cmd, (*montgomery.Engine).ModMul,
		rows.Column{Names: []string{"x"}, Symbols: []string{"a"}},
		rows.Column{Names: []string{"y"}, Symbols: []string{"b"}})
}

// arithmetic completes a command whose rows are x, y and a modulus. A flag with
// the name of a column fixes that column.
func arithmetic(cmd *cobra.Command, op operation, x, y rows.Column) *cobra.Command {
	x.MaxBits, y.MaxBits = montgomery.MaxOperandBits, montgomery.MaxOperandBits
	format := rows.Format{Columns: []rows.Column{x, y, {
		Names: []string{"modulus", "mod", "modulo"}, Symbols: []string{"m", "n", "p"}, MaxBits: montgomery.MaxModulusBits,
	}}}
	cmd.Flags().String("modulus", "", "use the modulus `N` for every row; the rows then have none")
	cmd.Flags().BoolVar(&format.Hex, "hex", false, "read all numbers as hex, those of flags too, and write hex")
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return fixColumns(cmd, format) }
	cmd.RunE = addOptions(cmd).run(func(ctx context.Context, s *session) error { return computeRows(ctx, s, op, format) })
	return cmd
}

func fixColumns(cmd *cobra.Command, format rows.Format) (err error) {
	for i := range format.Columns {
		column := &format.Columns[i]
		if flag := cmd.Flags().Lookup(column.Names[0]); flag != nil && flag.Changed {
			if column.Fixed, err = numberFlag(cmd, flag.Name, format.Hex, column.MaxBits); err != nil {
				return err
			}
			if flag.Name == "modulus" && column.Fixed.Sign() <= 0 {
				return usagef("--modulus is not positive")
			}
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
	if m := format.Columns[2].Fixed; m != nil {
		growth = m.BitLen() / 3 // the digits of a result, however short its row
	}
	return pipeline[operands, *big.Int]{
		parse: func(text []byte) (row operands, err error) {
			err = table.Parse(text, row[:])
			return row, err
		},
		compute: func(ctx context.Context, batch []operands) ([]*big.Int, error) {
			return op(engine, ctx, column(batch, 0), shared(column(batch, 1)), shared(column(batch, 2)))
		},
		format: func(dst []byte, result *big.Int) []byte { return result.Append(dst, radix) },
		growth: growth,
	}.run(ctx, s, table)
}

func (s *session) table(format rows.Format) *rows.Table {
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
