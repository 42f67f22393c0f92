package resident

// PlanTiles returns how a matrix of exponents would be worked through.
func PlanTiles(size Size, y Matrix, sets int, padded bool) (rows, columns, tileSets, blocks int, buckets bool) {
	t := planTiles(size, &matrix{rows: y.Rows, columns: y.Columns, bits: y.Bits, padded: padded, precision: y.Precision}, sets)
	return t.rows, t.columns, t.sets, t.blocks, t.buckets
}
