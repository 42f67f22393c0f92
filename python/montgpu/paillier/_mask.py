"""Masks, under which the key holder may decrypt an array and learn nothing."""

from typing import NoReturn

from numpy.typing import ArrayLike, DTypeLike

from montgpu import _arraylike, _integers
from montgpu._header import Array
from montgpu._library import Handle
from montgpu.paillier import _results
from montgpu.paillier._axes import Shape
from montgpu.paillier._encoding import Encoding
from montgpu.paillier._plain import MAX_KEY_BITS


class Mask:
    """The secret that `EncryptedArray.mask` has added to an array. The library wipes it when this is dropped."""

    def __init__(self, handle: Handle, shape: Shape, encoding: Encoding) -> None:
        self._handle = handle
        self._shape = shape
        self._encoding = encoding

    def remove(self, opened: ArrayLike, dtype: DTypeLike | None = None) -> Array:
        """Takes the integers that the masked array decrypted to, and returns what the array itself decrypts to."""
        integers = _arraylike.to_integers(opened, "opened")
        numbers = _integers.pack(integers.ravel().tolist(), MAX_KEY_BITS)
        return _results.receive(
            "mask_remove", self._handle, numbers, shape=self._shape, encoding=self._encoding, dtype=dtype
        )

    def __repr__(self) -> str:
        return f"<Mask for an array of shape {self._shape}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Mask is a secret of the process that drew it, and cannot be pickled")
