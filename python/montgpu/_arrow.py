"""The columns of Arrow tables, to and from arrays."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from montgpu import _integers
from montgpu._header import Array, Numbers
from montgpu.paillier import EncryptedArray, PublicKey


def _column(table: pa.Table, name: str) -> pa.Array:
    if name not in table.column_names:
        raise ValueError(f"there is no column {name!r} among {table.column_names}")
    return table[name].combine_chunks()


def _check_no_nulls(column: pa.Array, name: str) -> None:
    if column.null_count:
        raise ValueError(f"the column {name!r} has nulls; fill or drop them first")


def put(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    """Replaces a column, or adds it."""
    if name in table.column_names:
        return table.set_column(table.column_names.index(name), name, column)
    return table.append_column(name, column)


def get_values(table: pa.Table, names: str | Sequence[str], allow_nulls: bool = False) -> Array:
    """Returns a column of numbers, lists or tensors, or several side by side. Nulls, if allowed, are masked."""
    if not isinstance(names, str):
        stack = np.ma.stack if allow_nulls else np.stack
        return stack([get_values(table, name, allow_nulls) for name in names], axis=1)
    return _to_numpy(_column(table, names), names, allow_nulls)


def _to_numpy(column: pa.Array, name: str, allow_nulls: bool) -> Array:
    values: Array
    if not allow_nulls:
        _check_no_nulls(column, name)
    if isinstance(column, pa.FixedShapeTensorArray):
        values = column.to_numpy_ndarray()
    elif isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        if len(pc.unique(pc.list_value_length(column))) > 1:
            raise ValueError(f"the column {name!r} has lists of unequal lengths")
        items = _to_numpy(column.flatten(), name, allow_nulls)
        values = items.reshape(len(column), -1, *items.shape[1:])
    elif column.null_count:
        filled = column.fill_null(pa.scalar(0).cast(column.type)).to_numpy(zero_copy_only=False)
        values = np.ma.masked_array(filled, column.is_null().to_numpy(zero_copy_only=False))
    else:
        values = column.to_numpy(zero_copy_only=False)
    return values


def from_values(values: Array) -> pa.Array:
    """Returns a column of numbers, or of lists for further axes."""
    column = pa.array(values.ravel())
    for length in reversed(values.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, length)
    return column


def _to_rows(column: pa.Array, width: int) -> Array:
    fixed = column.cast(pa.binary(width))
    return np.frombuffer(fixed.buffers()[1], np.uint8, len(fixed) * width, fixed.offset * width).reshape(-1, width)


def from_rows(rows: Array) -> pa.Array:
    """Returns a binary column with the rows of a matrix of bytes."""
    count, width = rows.shape
    return pa.Array.from_buffers(pa.binary(width), count, [None, pa.py_buffer(rows)]).cast(pa.binary())


def get_integers(table: pa.Table, name: str) -> Numbers:
    """Returns a column of integers, or of unsigned big-endian bytes."""
    column = _column(table, name)
    _check_no_nulls(column, name)
    if pa.types.is_integer(column.type):
        return _integers.pack_array(column.to_numpy())
    if not isinstance(column, pa.BinaryArray | pa.LargeBinaryArray | pa.FixedSizeBinaryArray):
        raise TypeError(f"the column {name!r} is {column.type}, and neither integers nor binary")
    widths = pc.unique(pc.binary_length(column)).to_pylist()
    if len(widths) == 1 and widths[0] > 0:
        return Numbers.of_rows(_to_rows(column, widths[0]))
    return _integers.pack([int.from_bytes(item) for item in column.to_pylist()])


def encoding_column(name: str) -> str:
    """Names the column that says what a column of ciphertexts means.

    Each of its rows has the byte form of an array with no rows, which names the key and has the encoding
    and a row's shape. It is a dictionary, and so takes a byte a row. Metadata would not survive Ray's operations.
    """
    return f"{name}_encoding"


def put_encrypted(table: pa.Table, name: str, array: EncryptedArray) -> pa.Table:
    """Sets a column of ciphertexts, and the column of their encoding."""
    table = put(table, name, from_rows(array.to_ciphertexts().reshape(len(array), -1)))
    encoding = pa.DictionaryArray.from_arrays(np.zeros(len(array), np.int8), [array[:0].to_bytes()])
    return put(table, encoding_column(name), encoding)


def get_encrypted(table: pa.Table, name: str, key: PublicKey) -> EncryptedArray:
    """Returns what `put_encrypted` set."""
    column = _column(table, name)
    _check_no_nulls(column, name)
    forms = pc.unique(_column(table, encoding_column(name))).to_pylist()
    if len(forms) > 1:
        raise ValueError(f"the column {name!r} mixes keys, shapes or encodings; encrypt all its parts alike")
    empty = key.from_bytes(forms[0])
    row_shape = (*empty.shape[1:], key.ciphertext_size)
    rows = _to_rows(column, int(np.prod(row_shape)))
    return key.from_ciphertexts(rows.reshape(-1, *row_shape), empty.encoding)
