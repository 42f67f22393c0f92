"""montgpu on many machines, as stages of Ray Data. Install it with the extra `montgpu[ray]`.

A stage has an actor with one engine for each GPU of the cluster, or for each CPU worker if there is no GPU.
Every function takes `options` for `Dataset.map_batches`, such as `batch_size` or `compute`, in place of its own.
"""

import contextlib
import io
import operator
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, Dataset

from montgpu import _arithmetic, _arrow, _integers, _library
from montgpu._engine import engine, set_threads
from montgpu._header import Numbers
from montgpu.paillier import EncryptedArray, Plain, PrivateKey, PublicKey

__all__ = ["decrypt", "encrypt", "histogram", "matmul", "powmod"]

Options = Mapping[str, object] | None

# Rows in a batch. A GPU needs many, and so does a sum, since each batch sends a whole result back.
_LARGE_BATCH = 2**16
_SMALL_BATCH = 2**11


def encrypt(
    dataset: Dataset,
    key: PublicKey,
    column: str,
    *,
    exponent: int | None = None,
    bits: int | None = None,
    pack: bool = False,
    headroom: int = 32,
    options: Options = None,
) -> Dataset:
    """Replaces a column of numbers, lists or tensors by ciphertexts, as `PublicKey.encrypt` makes them.

    They are Arrow binary. The new column `<column>_encoding` says what they mean, and must stay with them.
    """
    _check_public(key)

    def stage(table: pa.Table) -> pa.Table:
        values = _arrow.get_values(table, column)
        if pack and values.ndim == 1:
            raise ValueError(f"packing needs a list of numbers in each row of {column!r}")
        array = key.encrypt(values, exponent=exponent, bits=bits, pack=pack, headroom=headroom)
        return _arrow.put_encrypted(table, column, array)

    return _map(dataset, stage, options)


def decrypt(dataset: Dataset, key: PrivateKey, column: str, *, options: Options = None) -> Dataset:
    """Replaces a column of ciphertexts by its values. Ray sends the private key to this stage's actors."""
    if not isinstance(key, PrivateKey):
        raise TypeError(f"decryption takes a PrivateKey, and not {type(key).__name__}")

    def stage(table: pa.Table) -> pa.Table:
        values = key.decrypt(_arrow.get_encrypted(table, column, key.public_key))
        return _arrow.put(table, column, _arrow.from_values(values)).drop_columns(_arrow.encoding_column(column))

    return _map(dataset, stage, options)


def powmod(
    dataset: Dataset, x: str | int, y: str | int, m: str | int, *, into: str, options: Options = None
) -> Dataset:
    """Sets the column `into` to pow(x, y, m), as unsigned big-endian bytes.

    Each operand is an integer for all rows, or names a column of integers or of such bytes.
    """

    def stage(table: pa.Table) -> pa.Table:
        operands = [_operand(table, source) for source in (x, y, m)]
        rows = _arithmetic.room_for("modexp", operands, len(table))
        _library.call("modexp", engine(), *operands, Numbers.of_rows(rows))
        return _arrow.put(table, into, _arrow.from_rows(rows))

    if not any(isinstance(operand, str) for operand in (x, y, m)):
        raise ValueError("at least one of x, y and m must name a column")
    return _map(dataset, stage, options)


def _operand(table: pa.Table, source: str | int) -> Numbers:
    return _arrow.get_integers(table, source) if isinstance(source, str) else _integers.pack([operator.index(source)])


def histogram(
    dataset: Dataset, key: PublicKey, column: str, bins: str | Sequence[str], count: int, *, options: Options = None
) -> EncryptedArray:
    """Returns the sums of an encrypted column in `count` bins, as `EncryptedArray.bincount` gives them.

    `bins` names the column with each row's bin, or several for a histogram of each. A null leaves its row out.
    """

    def partial_sum(table: pa.Table, array: EncryptedArray) -> EncryptedArray:
        labels = _arrow.get_values(table, bins, allow_nulls=True)
        if np.ma.filled(labels >= count, False).any():
            raise ValueError(f"there is a bin {labels.max()}, and the count of bins is {count}")
        return array.bincount(labels, count)

    return _sum(dataset, key, column, partial_sum, options)


def matmul(
    dataset: Dataset,
    key: PublicKey,
    column: str,
    features: str | Sequence[str],
    *,
    exponent: int | None = None,
    bits: int | None = None,
    options: Options = None,
) -> EncryptedArray:
    """Returns X.T @ c, where c is an encrypted column and the matrix X is plain columns of the same rows.

    `features` names those, or one column of lists. `Plain` explains exponent and bits, which apply to them.
    """

    def partial_sum(table: pa.Table, array: EncryptedArray) -> EncryptedArray:
        return Plain(_arrow.get_values(table, features).T, exponent=exponent, bits=bits) @ array

    return _sum(dataset, key, column, partial_sum, options)


def _check_public(key: PublicKey) -> None:
    if not isinstance(key, PublicKey):
        raise TypeError(f"this stage takes a PublicKey, and not {type(key).__name__}")


def _sum(
    dataset: Dataset,
    key: PublicKey,
    column: str,
    partial_sum: Callable[[pa.Table, EncryptedArray], EncryptedArray],
    options: Options,
) -> EncryptedArray:
    """Adds up the partial sums of all batches, as they come."""
    _check_public(key)

    def stage(table: pa.Table) -> pa.Table:
        part = partial_sum(table, _arrow.get_encrypted(table, column, key))
        return pa.table({"sum": pa.array([part.to_bytes(keep_randomness=True)], pa.large_binary())})

    rows = _map(dataset, stage, {"batch_size": _LARGE_BATCH, **(options or {})}).iter_rows()
    parts = (key.from_bytes(row["sum"]) for row in rows)
    first = next(parts, None)
    if first is None:
        raise ValueError("the dataset has no rows")
    return sum(parts, first)


class MontgpuActor:
    """Runs a stage on the engine of its process."""

    def __init__(self, stage: Callable[[pa.Table], pa.Table]) -> None:
        self._stage = stage
        resources = ray.get_runtime_context().get_assigned_resources()
        if "GPU" not in resources:
            # Or the engine of each worker would use every core of the machine.
            set_threads(max(1, int(resources.get("CPU", 1))))

    def __call__(self, table: pa.Table) -> pa.Table:
        """Returns the stage's result for a batch."""
        return self._stage(table)


def _map(dataset: Dataset, stage: Callable[[pa.Table], pa.Table], options: Options) -> Dataset:
    # Two stages that ran at once would each wait for the GPUs that the other holds.
    if MontgpuActor.__name__ in _plan_of(dataset):
        dataset = dataset.materialize()
    settings = {**_default_options(ray.cluster_resources()), **(options or {})}
    return dataset.map_batches(MontgpuActor, fn_constructor_args=[stage], batch_format="pyarrow", **settings)


def _plan_of(dataset: Dataset) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as plan:
        dataset.explain()
    return plan.getvalue()


def _default_options(cluster: Mapping[str, float]) -> dict[str, object]:
    gpus = int(cluster.get("GPU", 0))
    if gpus:
        return {"num_gpus": 1, "batch_size": _LARGE_BATCH, "compute": ActorPoolStrategy(size=gpus)}
    # This pool grows as far as Ray can spare CPUs from reading and writing.
    return {"num_cpus": 1, "batch_size": _SMALL_BATCH, "compute": ActorPoolStrategy(min_size=1)}
