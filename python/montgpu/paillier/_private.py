"""Private keys, and decryption."""

import ctypes
import operator
from typing import NoReturn, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from montgpu import _integers, _library
from montgpu._engine import engine
from montgpu._header import Array
from montgpu._library import Handle
from montgpu.paillier import _results
from montgpu.paillier._array import EncryptedArray
from montgpu.paillier._plain import Plain
from montgpu.paillier._public import PublicKey, text_to_c


class PrivateKey:
    """The key with the primes p and q. It decrypts, and the library wipes its copy when this is dropped."""

    # Release 0.1 pickled keys as these two attributes. Such a key is its JSON until it is first used.
    _state: Handle | str
    _public_key: PublicKey

    def __init__(self, p: SupportsIndex, q: SupportsIndex) -> None:
        self._open("private_key_open", engine(), _integers.pack([operator.index(p), operator.index(q)]))

    @classmethod
    def generate(cls, bits: int = 2048) -> Self:
        """Returns a new key, whose modulus has from 1024 to 4096 bits. Those below 2048 are for tests."""
        key = cls.__new__(cls)
        key._open("private_key_generate", engine(), operator.index(bits))
        return key

    @classmethod
    def from_jwk(cls, text: str | bytes) -> Self:
        """Reads python-paillier's JSON form of a private key."""
        key = cls.__new__(cls)
        key._open("private_key_parse", engine(), *text_to_c(text))
        return key

    def on(self, device: int) -> Self:
        """Returns an equal key that works on the GPU with that index, as does its `public_key`."""
        key = type(self).__new__(type(self))
        key._open("private_key_on", self._handle(), operator.index(device))
        return key

    def _open(self, name: str, *arguments: object) -> Handle:
        public = Handle(engine())
        handle = _library.create(name, *arguments, ctypes.byref(public), owner=public)
        self._public_key = PublicKey._of(public)
        self._state = handle
        return handle

    def _handle(self) -> Handle:
        state = self._state
        return self._open("private_key_parse", engine(), *text_to_c(state)) if isinstance(state, str) else state

    @property
    def public_key(self) -> PublicKey:
        """The public half."""
        return self._public_key

    @property
    def p(self) -> int:
        """The first prime."""
        return self._primes()[0]

    @property
    def q(self) -> int:
        """The second prime."""
        return self._primes()[1]

    def _primes(self) -> list[int]:
        both = _library.fetch("private_key_primes", self._handle())
        return _integers.unpack(np.frombuffer(both, np.uint8).reshape(2, -1))

    def to_jwk(self) -> str:
        """Returns the key, with its primes, as python-paillier's JSON."""
        return _library.fetch("private_key_jwk", self._handle()).decode()

    def encrypt(
        self,
        values: ArrayLike,
        *,
        exponent: int | None = None,
        bits: int | None = None,
        full_width: bool = False,
        pack: bool = False,
        headroom: int | None = None,
    ) -> EncryptedArray:
        """Is `PublicKey.encrypt`, and faster since it knows the primes. Nothing tells the two results apart."""
        plain = Plain(values, exponent=exponent, bits=bits, full_width=full_width)
        return self._public_key._encrypt(plain, pack, headroom, private=self._handle())

    def decrypt(self, array: EncryptedArray, dtype: DTypeLike | None = None) -> Array:
        """Returns an array's values. Those of a packed array have one more axis, the last.

        Args:
            array: What to decrypt.
            dtype: float64, int64, uint64, or object for Python's integers. By default it follows the array's kind.

        Raises:
            Error: Its `items` are those that overflow or are no ciphertexts. Its `results` have NaN or 0 for them.
        """
        if not isinstance(array, EncryptedArray):
            raise TypeError(f"only an EncryptedArray can be decrypted, and not {type(array).__name__}")
        return _results.receive(
            "decrypt", self._handle(), array._handle(), shape=array.shape, encoding=array.encoding, dtype=dtype
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PrivateKey) and self._public_key == other._public_key

    def __hash__(self) -> int:
        return hash(self._public_key)

    def __repr__(self) -> str:
        return f"<PrivateKey for {self._public_key!r}>"

    def __reduce__(self) -> NoReturn:
        # Any closure or object that names a key would otherwise take it along, to every worker.
        raise TypeError(
            "a PrivateKey cannot be pickled, so that it never travels by accident; "
            "to store or send it, use to_jwk() and PrivateKey.from_jwk()"
        )

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self
