"""montgpu on many machines, as stages of Ray Data. Install it with the extra `montgpu[ray]`.

A stage has an actor with one engine for each GPU of the cluster, or for each CPU worker if there is no GPU.
Every function takes `options` for `Dataset.map_batches`, such as `batch_size` or `compute`, in place of its own.
"""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa
from ray.data import Dataset

from montgpu import _arraylike, _arrow, _row_powers
from montgpu._stages import LARGE_BATCH, Options, add_stage
from montgpu.paillier import EncryptedArray, Plain, PrivateKey, PublicKey

__all__ = ["decrypt", "encrypt", "histogram", "matmul", "powmod"]

# A sum counts for the first of these numbers of rows that suffices. 2^24 leaves 8 bits of the default headroom.
_PUBLIC_ROWS = 2**24, 2**48


class _HandedOver:
    """A private key that the caller has chosen to send to a stage's actors."""

    def __init__(self, key: PrivateKey) -> None:
        self._jwk = key.to_jwk()

    @functools.cached_property
    def key(self) -> PrivateKey:
        return PrivateKey.from_jwk(self._jwk)


def encrypt(
    dataset: Dataset,
    key: PublicKey | PrivateKey,
    column: str,
    *,
    exponent: int | None = None,
    bits: int | None = None,
    pack: bool = False,
    headroom: int | None = None,
    options: Options = None,
) -> Dataset:
    """Replaces a column of numbers, lists or tensors by ciphertexts, as `PublicKey.encrypt` makes them.

    They are Arrow binary. The new column `<column>_encoding` says what they mean, and must stay with them.
    A private key is faster, but Ray then sends it to this stage's actors.
    """
    # The stage must not name `key`, or a private one would have to be pickled with it.
    private = _HandedOver(key) if isinstance(key, PrivateKey) else None
    public = key.public_key if isinstance(key, PrivateKey) else key
    _check_public(public)

    def stage(table: pa.Table) -> Iterator[pa.Table]:
        if _arrow.encoding_column(column) in table.column_names:
            taken = _arrow.encoding_column(column)
            raise ValueError(f"encrypting {column!r} adds the column {taken!r}, and there is one; rename it first")
        row_shape = _arrow.get_values(table.slice(0, 1), column).shape[1:]
        if pack and not row_shape:
            raise ValueError(f"packing needs a list of numbers in each row of {column!r}")
        for piece in _arrow.pieces(table, math.prod(row_shape) * public.ciphertext_size):
            values = _arrow.get_values(piece, column)
            encrypter = private.key if private else public
            array = encrypter.encrypt(values, exponent=exponent, bits=bits, pack=pack, headroom=headroom)
            yield _arrow.put_encrypted(piece, column, array)

    return add_stage(dataset, stage, options)


def decrypt(dataset: Dataset, key: PrivateKey, column: str, *, options: Options = None) -> Dataset:
    """Replaces a column of ciphertexts by its values. Ray sends the private key to this stage's actors."""
    if not isinstance(key, PrivateKey):
        raise TypeError(f"decryption takes a PrivateKey, and not {type(key).__name__}")
    private = _HandedOver(key)

    def stage(table: pa.Table) -> Iterator[pa.Table]:
        for piece in _arrow.pieces(table):
            values = private.key.decrypt(_arrow.get_encrypted(piece, column, private.key.public_key))
            yield _arrow.put(piece, column, _arrow.from_values(values)).drop_columns(_arrow.encoding_column(column))

    return add_stage(dataset, stage, options)


def powmod(
    dataset: Dataset,
    x: str | int,
    y: str | int,
    m: str | int,
    *,
    into: str,
    bits: int | None = None,
    options: Options = None,
) -> Dataset:
    """Sets the column `into` to pow(x, y, m), as unsigned big-endian bytes.

    Each operand is an integer for all rows, or names a column of integers or of such bytes. One exponent for all
    rows counts as a secret: odd moduli take constant time, as for an exponent of `bits` bits or as long as m.
    """
    sources = [source if isinstance(source, str) else operator.index(source) for source in (x, y, m)]
    if not any(isinstance(source, str) for source in sources):
        raise ValueError("at least one of x, y and m must name a column")
    if bits is not None and (isinstance(y, str) or operator.index(y).bit_length() > bits):
        raise ValueError("with bits, y must be one integer of no more than so many bits")

    def stage(table: pa.Table) -> Iterator[pa.Table]:
        modulus_bytes = 0 if isinstance(m, str) else operator.index(m).bit_length() // 8
        for piece in _arrow.pieces(table, modulus_bytes):
            operands = [_arrow.get_integers(piece, each) if isinstance(each, str) else each for each in sources]
            yield _arrow.put(piece, into, _arrow.from_rows(_row_powers.powmod(operands, len(piece), bits)))

    return add_stage(dataset, stage, options)


def histogram(
    dataset: Dataset,
    key: PublicKey,
    column: str,
    bins: str | Sequence[str],
    count: int,
    *,
    max_rows: int | None = None,
    options: Options = None,
) -> EncryptedArray:
    """Returns the sums of an encrypted column in `count` bins, as `EncryptedArray.bincount` gives them.

    `bins` names the column with each row's bin, or several for a histogram of each. A null, NaN or -1 leaves its
    row out. The result's bound is that of `max_rows` rows, by default 2^24, and so does not show how many there are.
    """

    def partial_sum(table: pa.Table, array: EncryptedArray) -> EncryptedArray:
        labels = _arraylike.to_labels(_arrow.get_values(table, bins, allow_nulls=True), "bins")
        if labels.size and int(labels.max()) >= count:
            raise ValueError(f"there is a bin {labels.max()}, and the count of bins is {count}")
        return array.bincount(labels, count)

    return _sum(dataset, key, column, partial_sum, max_rows, options)


def matmul(
    dataset: Dataset,
    key: PublicKey,
    column: str,
    features: str | Sequence[str],
    *,
    exponent: int | None = None,
    bits: int | None = None,
    max_rows: int | None = None,
    options: Options = None,
) -> EncryptedArray:
    """Returns X.T @ c, where c is an encrypted column and the matrix X is plain columns of the same rows.

    `features` names those, or one column of lists. `Plain` explains exponent and bits, which apply to them,
    and `histogram` explains max_rows.
    """

    def partial_sum(table: pa.Table, array: EncryptedArray) -> EncryptedArray:
        return Plain(_arrow.get_values(table, features).T, exponent=exponent, bits=bits) @ array

    return _sum(dataset, key, column, partial_sum, max_rows, options)


def _check_public(key: PublicKey) -> None:
    if not isinstance(key, PublicKey):
        raise TypeError(f"this stage takes a PublicKey, and not {type(key).__name__}")


def _sum(
    dataset: Dataset,
    key: PublicKey,
    column: str,
    partial_sum: Callable[[pa.Table, EncryptedArray], EncryptedArray],
    max_rows: int | None,
    options: Options,
) -> EncryptedArray:
    """Adds up the partial sums of all batches, as they come."""
    _check_public(key)

    def stage(table: pa.Table) -> Iterator[pa.Table]:
        for piece in _arrow.pieces(table):
            part = partial_sum(piece, _arrow.get_encrypted(piece, column, key)).to_bytes(keep_randomness=True)
            yield pa.table({"sum": pa.array([part], pa.large_binary()), "rows": [len(piece)]})

    total: EncryptedArray | None = None
    rows = 0
    for result in add_stage(dataset, stage, {"batch_size": LARGE_BATCH, **(options or {})}).iter_rows():
        part = key.from_bytes(result["sum"])
        if total is not None and part.shape != total.shape:
            raise ValueError(f"some rows give sums of shape {total.shape}, and others of {part.shape}; make them alike")
        total = part if total is None else total + part
        rows += result["rows"]
    if total is None:
        raise ValueError("the dataset has no rows")
    return _hide_rows(total, rows, max_rows)


def _hide_rows(total: EncryptedArray, rows: int, max_rows: int | None) -> EncryptedArray:
    """Gives a sum the bound of a public number of rows. A dataset is often a private selection."""
    if max_rows is None:
        max_rows = next(limit for limit in _PUBLIC_ROWS if rows <= limit)
    if rows > max_rows:
        raise ValueError(f"the dataset has {rows} rows, and max_rows is {max_rows}")
    key = total.public_key
    encoding = total.encoding
    most = 2 ** (encoding.slot_bits - 2) if encoding.slots else key.n // 3 - 1
    wider = dataclasses.replace(encoding, bound=min(most, encoding.bound * operator.index(max_rows) // rows))
    return key.from_ciphertexts(total.to_ciphertexts(keep_randomness=True), wider)
