"""Encrypted arrays, with NumPy's shapes, broadcasting and indexing."""

from __future__ import annotations

import ctypes
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from montgpu import _header, _integers, _library
from montgpu._header import Array
from montgpu._library import Handle
from montgpu.paillier import _axes, _bins, _encoding
from montgpu.paillier._axes import Shape
from montgpu.paillier._mask import Mask
from montgpu.paillier._plain import Plain

if TYPE_CHECKING:
    from montgpu.paillier._public import PublicKey


class EncryptedArray:
    """Ciphertexts under one key, which stay in the engine until this is dropped. It comes from a `PublicKey`.

    It never changes: each operation returns a new array. An item of a packed array is a row of values,
    its slots, and a multiplier applies to all of them alike.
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
        """The shape of the items."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of items."""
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
        if any(map(np.ma.is_masked, parts)):
            raise ValueError("the index has masked items; fill or drop them first")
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
        return self._scale("mul_plain", self._to_multiplier(other))

    __rmul__ = __mul__

    def __truediv__(self, other: Operand) -> EncryptedArray:
        divisors = self._to_plain(other)
        if not divisors.values.all():
            raise ZeroDivisionError("an EncryptedArray cannot be divided by zero")
        return self._scale("div_plain", divisors)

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
        return other if isinstance(other, Plain) else Plain(other)

    def _to_multiplier(self, other: Operand) -> Plain:
        return self._to_plain(other)._as_multiplier(packed=bool(self.encoding.slots))

    def __matmul__(self, other: Operand) -> EncryptedArray:
        matrix = self._to_multiplier(other)
        if matrix.values.shape[:1] == self.encoding.slot_shape:
            self._refuse_if_packed("a product with an axis as long as the slots")
        return self._matmul(matrix, plain_first=False)

    def __rmatmul__(self, other: Operand) -> EncryptedArray:
        return self._matmul(self._to_multiplier(other), plain_first=True)

    def _matmul(self, matrix: Plain, plain_first: bool) -> EncryptedArray:
        values = matrix.values
        left, right = (values.shape, self._shape) if plain_first else (self._shape, values.shape)
        if len(left) not in (1, 2) or len(right) not in (1, 2):
            raise ValueError(f"@ takes operands of one or two dimensions, and not {len(left)} and {len(right)}")
        if left[-1] != right[0]:
            raise ValueError(f"@ cannot sum over an axis of {left[-1]} on its left and one of {right[0]} on its right")
        if self.ndim == 1 and values.flags.f_contiguous and not values.flags.c_contiguous:
            return self._matmul(matrix._with(values.T), not plain_first)  # X.T @ c is c @ X, which needs no copy
        product = _header.Product(math.prod(left[:-1]), right[0], math.prod(right[1:]), plain_first)
        return self._derive(left[:-1] + right[1:], "matmul", matrix._to_c(), product)

    def sum(self, axis: int | Shape | None = None, *, keepdims: bool = False) -> EncryptedArray:
        """Returns the sum of all the items, or the sums along some axes."""
        self._check_axis(axis)
        labels, shape = _axes.sum_labels(self._shape, axis, keepdims)
        match math.prod(shape):
            case 0:
                return self._gather(_axes.positions(shape))
            case 1:
                return self._derive(shape, "sum")
            case sums:
                return self._derive(shape, "sum_by_group", _axes.flat(labels), labels.size, 1, sums)

    def mean(self, axis: int | Shape | None = None, *, keepdims: bool = False) -> EncryptedArray:
        """Returns the mean of all the items, or the means along some axes. Its encoding does not show their number."""
        total = self.sum(axis, keepdims=keepdims)
        return total / np.uint32(self.size // total.size if total.size else 1)

    def cumsum(self, axis: int | None = None) -> EncryptedArray:
        """Returns the running sums of the flattened array, or those along an axis."""
        self._check_axis(axis)
        if axis is None:
            return self._derive((self.size,), "running_sum", 0)
        rows = self._move_axis(axis, -1)
        return rows._derive(rows.shape, "running_sum", rows.shape[-1])._move_axis(-1, axis)

    def bincount(
        self, bins: ArrayLike, minlength: int = 0, *, groups: ArrayLike | None = None, group_count: int | None = None
    ) -> EncryptedArray:
        """Returns the sum of the items of each bin, as np.bincount(bins, weights=self, minlength=minlength) would.

        Bins of shape (len(self), features) give a histogram for each feature, of shape (features, count).
        `groups` has one for each row, such as its node in a tree, and adds a first axis of `group_count`.
        Any further axes of this array come last. A bin or group that is -1, masked, null or NaN leaves its row out.
        """
        c, shape = _bins.to_c(self._shape, bins, minlength, groups, group_count)
        return self._gather(_axes.positions(shape)) if 0 in shape else self._derive(shape, "histogram", c)

    # Leaving the engine

    def compress(self) -> EncryptedArray:
        """Puts as many items in a ciphertext as their bound allows, which is faster to send and to decrypt.

        The result can be reshaped, masked, turned into bytes and decrypted, to this array's own shape.
        """
        return self._derive(self._shape, "compress")

    def mask(self) -> tuple[EncryptedArray, Mask]:
        """Returns an array that the key holder may decrypt and learn nothing, and the mask that hides it.

        The key holder sends back `private.decrypt(masked)`, and `mask.remove` turns that into this array's values.
        """
        handle = self._handle()
        secret = Handle()
        masked = _library.create("array_mask", handle, ctypes.byref(secret), owner=handle.owner)
        _, (count,) = _encoding.describe(masked)  # an item for each ciphertext
        shape = self._shape if count == self.size else (count,)
        return EncryptedArray(self._public_key, masked, shape), Mask(secret, self._shape, self.encoding)

    def to_bytes(self, *, keep_randomness: bool = False) -> bytes:
        """Returns the byte form, which names the key and has the shape and the encoding.

        A computed or imported array gets fresh randomness each time that it leaves, or it would show what it was
        made from. `keep_randomness` saves the time of that, for an array that stays with the same party.
        """
        shape = np.array([*self._shape, 0], np.int64)  # with a spare item, since NULL would mean no shape at all
        return _library.fetch("array_marshal", self._handle(), _flags(keep_randomness), shape, self.ndim)

    def to_ciphertexts(self, *, keep_randomness: bool = False) -> Array:
        """Returns the bare ciphertexts, as uint8 with one more axis for their big-endian bytes. See `to_bytes`."""
        data = _library.borrow("array_export", self._handle(), _flags(keep_randomness))
        return data.reshape(*self._shape, self._item_size())

    def _item_size(self) -> int:
        """Returns the bytes of an item's ciphertexts. A long packed row has several."""
        count = ctypes.c_size_t()
        _library.call("array_ciphertexts_per_item", self._handle(), ctypes.byref(count), brief=True)
        return count.value * self._public_key.ciphertext_size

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
    np.mean: EncryptedArray.mean,
    np.ndim: operator.attrgetter("ndim"),
    np.ravel: EncryptedArray.ravel,
    np.reshape: EncryptedArray.reshape,
    np.shape: operator.attrgetter("shape"),
    np.stack: stack,
    np.sum: EncryptedArray.sum,
    np.transpose: EncryptedArray.transpose,
}
