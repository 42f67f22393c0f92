"""The columns that montgpu.ray's stages read and write. These tests need no Ray."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytest.importorskip("pyarrow")

import pyarrow as pa

from montgpu import _arrow, _integers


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


def test_tensors_are_values(rng):
    x = rng.normal(size=(3, 2, 2))
    assert_array_equal(_arrow.get_values(pa.table({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(x)}), "x"), x)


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
    with pytest.raises(ValueError, match="unequal"):
        _arrow.get_values(pa.table({"x": [[1], [2, 3, 4]]}), "x")
    with pytest.raises(TypeError, match="string"):
        _arrow.get_integers(pa.table({"x": ["12"]}), "x")
