"""The columns that montgpu.ray's stages read and write. These tests need no Ray."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytest.importorskip("pyarrow")

import pyarrow as pa

from montgpu import _arraylike, _arrow, _integers, _row_powers


def with_ciphertexts(array):
    return _arrow.put_encrypted(pa.table({"c": range(len(array))}), "c", array)


@pytest.mark.parametrize("shape", [(4,), (4, 1), (4, 2, 3)], ids=str)
def test_ciphertexts_survive_slices_chunks_and_pandas(public, private, rng, shape):
    x = rng.normal(size=shape)
    table = with_ciphertexts(public.encrypt(x))
    mixed = pa.concat_tables([table.slice(2), table.slice(1, 1)])
    for rows in mixed, pa.Table.from_pandas(mixed.to_pandas()), pa.Table.from_pylist(mixed.to_pylist()):
        assert_array_equal(private.decrypt(_arrow.get_encrypted(rows, "c", public)), x[[2, 3, 1]], strict=True)
    assert_array_equal(_arrow.get_values(pa.table({"x": _arrow.from_values(x)}).slice(1), "x"), x[1:], strict=True)


def test_large_chunks_enter_the_engine_where_they_lie(public, private, calls, monkeypatch):
    monkeypatch.setattr(_arrow, "_LARGE_CHUNK_BYTES", 1)
    table = with_ciphertexts(public.encrypt([[1, 2], [3, 4], [5, 6]]))
    mixed = pa.concat_tables([table.slice(2), table.slice(0, 0), table.slice(0, 2)])
    assert private.decrypt(_arrow.get_encrypted(mixed, "c", public)).tolist() == [[5, 6], [1, 2], [3, 4]]
    start = table["c"].chunk(0).buffers()[-1].address
    sources = [arguments[1].data - start for name, arguments in calls if name == "array_import"]
    assert sources == [4 * public.ciphertext_size, 0]


def test_tensors_are_values(rng):
    x = rng.normal(size=(3, 2, 2))
    assert_array_equal(_arrow.get_values(pa.table({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(x)}), "x"), x)
    turned = pa.ExtensionArray.from_storage(
        pa.fixed_shape_tensor(pa.int64(), [2, 3], permutation=[1, 0]), pa.array([range(6)], pa.list_(pa.int64(), 6))
    )
    assert _arrow.get_values(pa.table({"x": turned}), "x").tolist() == [[[0, 3], [1, 4], [2, 5]]]
    with_null = pa.ExtensionArray.from_storage(turned.type, pa.array([[*range(5), None]], turned.storage.type))
    with pytest.raises(ValueError, match="nulls"):
        _arrow.get_values(pa.table({"x": with_null}), "x")


def test_columns_of_two_integer_types_are_not_rounded():
    table = pa.table({"a": np.uint64([2**63 + 5]), "b": [-1]})
    assert _arrow.get_values(table, ["a", "b"]).tolist() == [[2**63 + 5, -1]]


@pytest.mark.parametrize(
    ("column", "want"),
    [
        (pa.array([1, None], pa.uint8()), [1, -1]),
        (pa.array([1, None, np.nan], from_pandas=False), [1, -1, -1]),
        (pa.array([True, None]), [1, -1]),
        (pa.array([7, None, 5]).dictionary_encode(), [7, -1, 5]),
        (pa.nulls(2), [-1, -1]),
        (pa.array([[1, None], None, [2, 3]]), [[1, -1], [-1, -1], [2, 3]]),
    ],
)
def test_null_bins_of_any_type(column, want):
    values = _arrow.get_values(pa.table({"x": column}), "x", allow_nulls=True)
    assert _arraylike.to_labels(values, "bins").tolist() == want


def test_pandas_forgets_the_type_of_a_replaced_column_alone(public):
    pd = pytest.importorskip("pandas")
    table = pa.Table.from_pandas(pd.DataFrame({"c": [1, 2], "other": [3, None]}).convert_dtypes())
    frame = _arrow.put_encrypted(table, "c", public.encrypt([1, 2])).to_pandas()
    assert (type(frame["c"][0]), frame["other"].dtype) == (bytes, "Int64")


def test_pieces_stay_below_arrows_limit():
    row_bytes = 64 * 512
    lengths = [len(piece) for piece in _arrow.pieces(pa.table({"x": np.zeros(2**16)}), row_bytes)]
    assert sum(lengths) == 2**16
    assert max(lengths) * row_bytes < 2**30


@pytest.mark.parametrize("y", [0, 5, -3, 2**100])
def test_one_exponent_is_a_secret_wherever_the_modulus_is_odd(calls, y):
    x, m = [2, -3, 5], [101, 2**70, 2**61 - 1]
    rows = _row_powers.powmod([_integers.pack(x), y, _integers.pack(m)], 3, None)
    assert _integers.unpack(rows) == [pow(a, y, n) for a, n in zip(x, m, strict=True)]
    powers = {name: (base.count, power.width) for name, (_, base, power, *_) in calls if name.startswith("modexp")}
    assert powers["modexp_secret"] == (2, 13 if y == 2**100 else 9)
    assert powers["modexp"][0] == 1


def test_zero_bytes_are_kept():
    rows = np.array([[0, 1], [1, 0], [0, 0]], np.uint8)
    numbers = _arrow.get_integers(pa.table({"x": _arrow.from_rows(rows)}), "x")
    assert _integers.unpack(numbers.memory) == [1, 256, 0]


def test_bad_columns_are_refused(public):
    with pytest.raises(ValueError, match="mixes"):
        _arrow.get_encrypted(pa.concat_tables(with_ciphertexts(public.encrypt([x])) for x in (1, 1.0)), "c", public)
    with pytest.raises(ValueError, match="no column 'c_encoding'"):
        _arrow.get_encrypted(pa.table({"c": [b""]}), "c", public)
    for nulls in [1, None], [[1], [None]]:
        with pytest.raises(ValueError, match="nulls"):
            _arrow.get_values(pa.table({"x": nulls}), "x")
    short = _arrow.put(with_ciphertexts(public.encrypt([1])), "c", pa.array([b"1"]))
    with pytest.raises(ValueError, match="should have 256 bytes"):
        _arrow.get_encrypted(short, "c", public)
    with pytest.raises(ValueError, match="unequal"):
        _arrow.get_values(pa.table({"x": [[1], [2, 3, 4]]}), "x")
    with pytest.raises(TypeError, match="string"):
        _arrow.get_integers(pa.table({"x": ["12"]}), "x")
