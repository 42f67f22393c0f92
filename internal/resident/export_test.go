package resident

// PlanTiles returns how a matrix of exponents would be worked through.
func PlanTiles(size Size, rows, columns, bits int) (tileRows, tileColumns int, buckets bool) {
	t := planTiles(size, &matrix{rows: rows, columns: columns, bits: bits})
	return t.rows, t.columns, t.buckets
}
