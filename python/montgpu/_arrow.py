"""The columns of Arrow tables, to and from arrays."""

import json
import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from montgpu import _arraylike, _integers
from montgpu._header import Array, Numbers
from montgpu.paillier import EncryptedArray, PublicKey, concatenate

# The most that is made of one table at a time. An array of Arrow's binary holds 2 GiB.
_PIECE_BYTES = 2**27
# A chunk of ciphertexts that is worth a call of its own.
_LARGE_CHUNK_BYTES = 2**20

_Lists = pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray


def pieces(table: pa.Table, added_bytes: int = 0) -> Iterator[pa.Table]:
    """Cuts a table, each of whose rows is to grow by so many bytes."""
    step = max(1, _PIECE_BYTES * len(table) // max(1, table.nbytes + len(table) * added_bytes))
    return (table.slice(start, step) for start in range(0, len(table), step))


def _chunks(table: pa.Table, name: str) -> pa.ChunkedArray:
    if name not in table.column_names:
        raise ValueError(f"there is no column {name!r} among {table.column_names}")
    return table[name]


def _column(table: pa.Table, name: str) -> pa.Array:
    chunks = _chunks(table, name)
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()  # which would copy even one


def _check_no_nulls(column: pa.Array, name: str) -> None:
    if column.null_count:
        raise ValueError(f"the column {name!r} has nulls; fill or drop them first")


def put(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    """Replaces a column, or adds it."""
    table = _forget_pandas_type(table, name)
    if name in table.column_names:
        return table.set_column(table.column_names.index(name), name, column)
    return table.append_column(name, column)


def _forget_pandas_type(table: pa.Table, name: str) -> pa.Table:
    """A table from pandas notes each column's dtype, to which pandas would try to convert what replaces it."""
    notes = table.schema.pandas_metadata
    if notes is None:
        return table
    notes["columns"] = [column for column in notes["columns"] if column.get("field_name", column["name"]) != name]
    notes["index_columns"] = [column for column in notes["index_columns"] if column != name]
    return table.replace_schema_metadata({**table.schema.metadata, b"pandas": json.dumps(notes)})


def get_values(table: pa.Table, names: str | Sequence[str], allow_nulls: bool = False) -> Array:
    """Returns a column of numbers, lists or tensors, or several side by side. Nulls, if allowed, are masked."""
    if not isinstance(names, str):
        return np.moveaxis(_arraylike.stack([get_values(table, name, allow_nulls) for name in names]), 0, 1)
    return _to_numpy(_column(table, names), names, allow_nulls)


def _to_numpy(column: pa.Array, name: str, allow_nulls: bool) -> Array:
    if isinstance(column, pa.DictionaryArray):
        column = column.dictionary_decode()
    if not allow_nulls:
        _check_no_nulls(column, name)
    if pa.types.is_null(column.type):
        column = column.cast(pa.int8())

    if isinstance(column, pa.ExtensionArray) and isinstance(column.storage, _Lists):
        return _arraylike.shape_tensors(_lists_to_numpy(column.storage, name, allow_nulls), column.type)
    if isinstance(column, _Lists):
        return _lists_to_numpy(column, name, allow_nulls)
    if column.null_count and pa.types.is_integer(column.type):  # Arrow would make floats of these
        return np.ma.masked_array(column.fill_null(0).to_numpy(), column.is_null().to_numpy(zero_copy_only=False))
    return _arraylike.to_array(column.to_numpy(zero_copy_only=False))


def _lists_to_numpy(column: pa.Array, name: str, allow_nulls: bool) -> Array:
    lengths = pc.unique(pc.list_value_length(column)).drop_null().to_pylist()
    if len(lengths) > 1:
        raise ValueError(f"the column {name!r} has lists of unequal lengths")
    items = _to_numpy(column.flatten(), name, allow_nulls)
    rows = items.reshape(len(column) - column.null_count, *(lengths or [0]), *items.shape[1:])
    if not column.null_count:
        return rows
    every_row = np.ma.masked_array(np.zeros((len(column), *rows.shape[1:]), rows.dtype), True)
    every_row[column.is_valid().to_numpy(zero_copy_only=False)] = rows
    return every_row


def from_values(values: Array) -> pa.Array:
    """Returns a column of numbers, or of lists for further axes."""
    column = pa.array(values.ravel())
    for length in reversed(values.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, length)
    return column


def _to_rows(column: pa.Array, width: int) -> Array:
    """Returns the bytes of a binary column with no nulls, with no copy."""
    if isinstance(column, pa.FixedSizeBinaryArray):
        start = column.offset * width
    else:
        offsets = np.frombuffer(column.buffers()[1], np.int64 if pa.types.is_large_binary(column.type) else np.int32)
        start = int(offsets[column.offset])
    return np.frombuffer(column.buffers()[-1], np.uint8, len(column) * width, start).reshape(len(column), width)


def from_rows(rows: Array) -> pa.Array:
    """Returns a binary column with the rows of a matrix of bytes, with no copy."""
    count, width = rows.shape
    offsets = pa.array(np.arange(count + 1) * width).cast(pa.int32())
    return pa.Array.from_buffers(pa.binary(), count, [None, offsets.buffers()[1], pa.py_buffer(rows)])


def _binary_widths(column: pa.Array, name: str) -> list[int]:
    if not isinstance(column, pa.BinaryArray | pa.LargeBinaryArray | pa.FixedSizeBinaryArray):
        raise TypeError(f"the column {name!r} is {column.type}, where bytes are wanted")
    widths: list[int] = pc.unique(pc.binary_length(column)).to_pylist()
    return widths


def get_integers(table: pa.Table, name: str) -> Numbers:
    """Returns a column of integers, or of unsigned big-endian bytes."""
    column = _column(table, name)
    if isinstance(column, pa.DictionaryArray):
        column = column.dictionary_decode()
    _check_no_nulls(column, name)
    if pa.types.is_integer(column.type):
        return _integers.pack_array(column.to_numpy())
    if pa.types.is_decimal(column.type):
        return _integers.pack(_arraylike.to_integers(column, f"the column {name!r}").tolist())
    widths = _binary_widths(column, name)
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
    column = _chunks(table, name)
    _check_no_nulls(column, name)
    forms = pc.unique(_column(table, encoding_column(name))).to_pylist()
    if len(forms) > 1:
        raise ValueError(f"the column {name!r} mixes keys, shapes or encodings; encrypt all its parts alike")
    empty = key.from_bytes(forms[0])
    row_shape = empty.to_ciphertexts(keep_randomness=True).shape[1:]
    width = math.prod(row_shape)

    def read(chunk: pa.Array) -> EncryptedArray:
        if _binary_widths(chunk, name) != [width]:
            raise ValueError(f"each row of the column {name!r} should have {width} bytes, and some do not")
        return key.from_ciphertexts(_to_rows(chunk, width).reshape(len(chunk), *row_shape), empty.encoding)

    # A GPU joins large chunks faster than a core does.
    if column.num_chunks > 1 and len(column) * width >= _LARGE_CHUNK_BYTES * column.num_chunks:
        return concatenate(read(chunk) for chunk in column.chunks if len(chunk))
    return read(_column(table, name))
