"""Encrypted arrays, with NumPy's shapes, broadcasting and indexing."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from montgpu import _header, _integers, _library
from montgpu._header import Array, Kind
from montgpu._library import Handle
from montgpu.paillier import _axes, _encoding
from montgpu.paillier._axes import Shape
from montgpu.paillier._plain import Plain

if TYPE_CHECKING:
    from montgpu.paillier._public import PublicKey


class EncryptedArray:
    """Ciphertexts under one key, which stay in the engine until this is dropped. It comes from a `PublicKey`.

    It never changes: each operation returns a new array. An item of a packed array is a ciphertext,
    and a multiplier applies to all its slots alike.
    """

    # With these, `array + c`, `matrix @ c` and `series * c` come to this class whole, and not item by item.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    def __init__(self, public_key: PublicKey, state: Handle | bytes, shape: Shape) -> None:
        self._public_key = public_key
        # An unpickled array is its byte form until it is first used, for the reason that PublicKey gives.
        self._state = state
        self._shape = shape
        self._kept_positions: Array | None = None

    def _handle(self) -> Handle:
        state = self._state
        if isinstance(state, bytes):
            state = self._public_key._unmarshal(state)
            self._state = state
        return state

    def _derive(self, shape: Shape, name: str, *arguments: object) -> EncryptedArray:
        handle = self._handle()
        made = _library.create(f"array_{name}", handle, *arguments, owner=handle.owner, shape=shape)
        return EncryptedArray(self._public_key, made, shape)

    @property
    def public_key(self) -> PublicKey:
        """The key under which it is encrypted."""
        return self._public_key

    @property
    def encoding(self) -> _encoding.Encoding:
        """What its plaintexts mean."""
        return _encoding.describe(self._handle())[0]

    @property
    def shape(self) -> Shape:
        """The shape of the ciphertexts."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of ciphertexts."""
        return math.prod(self._shape)

    def __len__(self) -> int:
        return len(_axes.hollow(self._shape))

    def __repr__(self) -> str:
        return f"<EncryptedArray of shape {self._shape}>"

    def _refuse_if_packed(self, what: str) -> None:
        """Refuses what would reach the last axis of the plain values. If they are packed, this array lacks it."""
        if self.encoding.slots:
            raise ValueError(
                f"{what} is ambiguous for a packed array, whose last axis lies within its ciphertexts and cannot "
                f"be reached until it is decrypted; the other axes have the shape {self._shape}, and count from 0"
            )

    def _check_axis(self, axis: int | Shape | None) -> None:
        if axis is None and not self._shape:
            self._refuse_if_packed("a sum over the values of one item")
        if axis is not None and np.min(axis, initial=0) < 0:
            self._refuse_if_packed("a negative axis")

    # Rearranging

    def __getitem__(self, index: object) -> EncryptedArray:
        parts = index if isinstance(index, tuple) else (index,)
        if any(part is Ellipsis for part in parts[:-1]):
            self._refuse_if_packed("an index after ...")
        if self._kept_positions is None:  # kept, so that a loop over the items takes linear time
            self._kept_positions = _axes.positions(self._shape)
        return self._gather(self._kept_positions[index])  # type: ignore[call-overload]

    def __iter__(self) -> Iterator[EncryptedArray]:
        return map(self.__getitem__, range(len(self)))

    def _gather(self, positions: Array) -> EncryptedArray:
        return self._derive(positions.shape, "gather", _axes.flat(positions), positions.size)

    def _arranged(self, positions: Array) -> EncryptedArray:
        """Is `_gather` with no copy where the items stay in their order."""
        if np.array_equal(positions.ravel(), np.arange(self.size)):
            return self.reshape(positions.shape)
        return self._gather(positions)

    def _move_axis(self, source: int, destination: int) -> EncryptedArray:
        return self._arranged(np.moveaxis(_axes.positions(self._shape), source, destination))

    def reshape(self, *shape: int | Shape) -> EncryptedArray:
        """Returns the same ciphertexts in another shape, with no copy."""
        model = _axes.hollow(self._shape).reshape(*shape)  # type: ignore[arg-type]
        return EncryptedArray(self._public_key, self._handle(), model.shape)

    def ravel(self) -> EncryptedArray:
        """Returns the same ciphertexts along one axis, with no copy."""
        return self.reshape(self.size)

    def transpose(self, *axes: int | Shape | None) -> EncryptedArray:
        """Returns the array with its axes reversed, or in a given order."""
        for given in axes:
            self._check_axis(given)
        if all(given is None for given in axes):
            self._refuse_if_packed("reversing the axes")
        return self._arranged(_axes.positions(self._shape).transpose(*axes))

    T = property(transpose)

    # Arithmetic

    def __add__(self, other: Operand) -> EncryptedArray:
        return self._add("add", other)

    __radd__ = __add__

    def __sub__(self, other: Operand) -> EncryptedArray:
        return self._add("sub", other)

    def __rsub__(self, other: Operand) -> EncryptedArray:
        return -self + other

    def __neg__(self) -> EncryptedArray:
        return self._derive(self._shape, "neg")

    def __mul__(self, other: Operand) -> EncryptedArray:
        if isinstance(other, np.matrix):
            raise TypeError("for an np.matrix, * is ambiguous; write matrix @ c, or np.asarray(matrix) * c")
        return self._scale("mul_plain", self._to_plain(other))

    __rmul__ = __mul__

    def __truediv__(self, other: ArrayLike) -> EncryptedArray:
        divisors = self._to_plain(other).values.astype(np.float64)
        if not divisors.all():
            raise ZeroDivisionError("an EncryptedArray cannot be divided by zero")
        return self * (1 / divisors)

    def _add(self, name: str, other: Operand) -> EncryptedArray:
        if not isinstance(other, EncryptedArray):
            return self._with_plain(f"{name}_plain", self._to_plain(other), self.encoding.slot_shape)
        shape = np.broadcast_shapes(self._shape, other._shape)
        return self._broadcast(shape)._derive(shape, name, other._broadcast(shape)._handle())

    def _scale(self, name: str, plain: Plain) -> EncryptedArray:
        if plain.values.ndim > self.ndim and plain.values.size != 1:
            self._refuse_if_packed("a multiplier or divisor with more axes than the array")
        return self._with_plain(name, plain, ())

    def _with_plain(self, name: str, plain: Plain, slot_shape: Shape) -> EncryptedArray:
        given = plain.values.shape[:-1] if slot_shape else plain.values.shape
        shape = np.broadcast_shapes(self._shape, given)
        values = np.broadcast_to(plain.values, (given if math.prod(given) == 1 else shape) + slot_shape)
        return self._broadcast(shape)._derive(shape, name, plain._with(values)._to_c())

    def _broadcast(self, shape: Shape) -> EncryptedArray:
        """Returns an operand for a result of that shape. The library itself repeats a single item."""
        if self.size in (1, math.prod(shape)):
            return self
        return self._gather(np.broadcast_to(_axes.positions(self._shape), shape))

    def _to_plain(self, other: Operand) -> Plain:
        if isinstance(other, EncryptedArray):
            raise TypeError("Paillier cannot multiply or divide two encrypted arrays")
        if isinstance(other, int) and 0 <= other < 2**64 and self.encoding.kind == Kind.UINT:
            return Plain(np.uint64(other))  # as in NumPy, a Python int leaves an array unsigned
        return other if isinstance(other, Plain) else Plain(other)

    def __rmatmul__(self, other: Operand) -> EncryptedArray:
        matrix = self._to_plain(other)
        given = matrix.values.shape
        if len(given) not in (1, 2) or self.ndim not in (1, 2):
            raise ValueError(f"@ takes operands of one or two dimensions, and not {len(given)} and {self.ndim}")
        if given[-1] != len(self):
            raise ValueError(f"@ cannot sum over a plain axis of {given[-1]} and an encrypted one of {len(self)}")
        if self.ndim == 1:
            return self._derive(given[:-1], "mul_matrix", matrix._to_c(), math.prod(given[:-1]))
        if self._shape[1] == 0:
            return self._derive((*given[:-1], 0), "mul_matrix", matrix._with(matrix.values[:0])._to_c(), 0)
        return concatenate(
            [(matrix @ column).reshape(*given[:-1], 1) for column in self.transpose(1, 0)], len(given) - 1
        )

    def __matmul__(self, other: Operand) -> EncryptedArray:
        matrix = self._to_plain(other)
        if matrix.values.shape[:1] == self.encoding.slot_shape:
            self._refuse_if_packed("a product with an axis as long as the slots")
        product = matrix._with(matrix.values.T) @ self.transpose(tuple(reversed(range(self.ndim))))
        return product.transpose(tuple(reversed(range(product.ndim))))

    def sum(self, axis: int | Shape | None = None, *, keepdims: bool = False) -> EncryptedArray:
        """Returns the sum of all the items, or the sums along some axes."""
        self._check_axis(axis)
        labels, shape = _axes.sum_labels(self._shape, axis, keepdims)
        return self._derive(shape, "sum") if math.prod(shape) == 1 else self._sum_by_group(labels, shape)

    def cumsum(self, axis: int | None = None) -> EncryptedArray:
        """Returns the running sums of the flattened array, or those along an axis."""
        self._check_axis(axis)
        if axis is None:
            return self._derive((self.size,), "running_sum", 0)
        rows = self._move_axis(axis, -1)
        return rows._derive(rows.shape, "running_sum", rows.shape[-1])._move_axis(-1, axis)

    def bincount(self, bins: ArrayLike, minlength: int = 0) -> EncryptedArray:
        """Returns the sum of the items of each bin, as np.bincount(bins, weights=self, minlength=minlength) would.

        Bins of shape (len(self), features) give a histogram for each feature, of shape (features, count).
        Any further axes of this array come after those. A bin that is -1, masked, null or NaN leaves its item out.
        """
        return self._sum_by_group(*_axes.bin_labels(bins, operator.index(minlength), self._shape))

    def _sum_by_group(self, labels: Array, shape: Shape) -> EncryptedArray:
        if 0 in shape:
            return self._gather(_axes.positions(shape))
        columns = labels.shape[1]
        groups = math.prod(shape) // columns
        return self._derive(shape, "sum_by_group", _axes.flat(labels), labels.size, columns, groups)

    # Leaving the engine

    def to_bytes(self, *, keep_randomness: bool = False) -> bytes:
        """Returns the byte form, which names the key and has the shape and the encoding.

        A computed array gets fresh randomness each time that it leaves, or it would show what it was made
        from. `keep_randomness` saves the time of that, for an array that stays with the same party.
        """
        shape = np.array([*self._shape, 0], np.int64)  # with a spare item, since NULL would mean no shape at all
        return _library.fetch("array_marshal", self._handle(), _flags(keep_randomness), shape, self.ndim)

    def to_ciphertexts(self, *, keep_randomness: bool = False) -> Array:
        """Returns the bare ciphertexts, as uint8 with one more axis for their big-endian bytes. See `to_bytes`."""
        data = _library.borrow("array_export", self._handle(), _flags(keep_randomness))
        return data.reshape(*self._shape, self._public_key.ciphertext_size)

    def to_phe(self) -> list[tuple[int, int]]:
        """Returns (ciphertext, exponent) for each item, in C order, for python-paillier's EncryptedNumber."""
        encoding = self.encoding
        if encoding.slots:
            raise ValueError("python-paillier cannot read a packed array")
        return [(ciphertext, encoding.exponent) for ciphertext in _integers.unpack(self.ravel().to_ciphertexts())]

    def __reduce__(self) -> tuple[type[Self], tuple[PublicKey, bytes, Shape]]:
        return type(self), (self._public_key, self.to_bytes(), self._shape)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    # NumPy's functions

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(
            "an EncryptedArray cannot become a NumPy array. For a list of them, write sum(arrays) or "
            "paillier.stack(arrays); for a table on the left, write frame.to_numpy() @ c or paillier.Plain(frame) @ c"
        )

    def __bool__(self) -> NoReturn:
        raise TypeError("encrypted values cannot be compared or tested")

    # By Python's default, c[c == 0] would be c[False], and silently empty.
    def __eq__(self, other: object) -> NoReturn:
        self.__bool__()

    __hash__ = object.__hash__

    def __array_function__(
        self, function: Callable[..., object], types: object, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object:
        return _FUNCTIONS[function](*args, **kwargs) if function in _FUNCTIONS else NotImplemented


Operand = EncryptedArray | Plain | ArrayLike


def _flags(keep_randomness: bool) -> int:
    return _header.KEEP_RANDOMNESS if keep_randomness else 0


def concatenate(arrays: Iterable[EncryptedArray], axis: int = 0) -> EncryptedArray:
    """Joins arrays of one key along an axis, at the lowest of their exponents."""
    parts = _to_parts(arrays, axis)
    return _join(parts, np.concatenate(_axes.joined_positions([part.shape for part in parts]), axis))


def stack(arrays: Iterable[EncryptedArray], axis: int = 0) -> EncryptedArray:
    """Joins arrays of one key and one shape along a new axis, at the lowest of their exponents."""
    parts = _to_parts(arrays, axis)
    return _join(parts, np.stack(_axes.joined_positions([part.shape for part in parts]), axis))


def _to_parts(arrays: Iterable[EncryptedArray], axis: int) -> list[EncryptedArray]:
    parts = list(arrays)
    if not all(isinstance(part, EncryptedArray) for part in parts):
        raise TypeError("only encrypted arrays can be joined")
    if parts:
        parts[0]._check_axis(axis)
    return parts


def _join(parts: list[EncryptedArray], order: Array) -> EncryptedArray:
    handles = [part._handle() for part in parts]
    joined = _library.create("array_join", _axes.flat([h.value for h in handles]), len(parts), owner=handles[0].owner)
    return EncryptedArray(parts[0].public_key, joined, (order.size,))._arranged(order)


_FUNCTIONS: dict[Callable[..., object], Callable[..., object]] = {
    np.concatenate: concatenate,
    np.cumsum: EncryptedArray.cumsum,
    np.dot: operator.matmul,
    np.ndim: operator.attrgetter("ndim"),
    np.ravel: EncryptedArray.ravel,
    np.reshape: EncryptedArray.reshape,
    np.shape: operator.attrgetter("shape"),
    np.stack: stack,
    np.sum: EncryptedArray.sum,
    np.transpose: EncryptedArray.transpose,
}
