"""Paillier's additively homomorphic encryption, for NumPy arrays.

>>> from montgpu import paillier
>>> private = paillier.PrivateKey.generate(bits=2048)
>>> c = private.public_key.encrypt([1.5, -2.0, 0.25])
>>> private.decrypt(2 * c + 1)
array([ 4. , -3. ,  1.5])

Keys and the encoding of numbers are those of python-paillier.
"""

from montgpu._header import Kind
from montgpu.paillier._array import EncryptedArray, concatenate, stack
from montgpu.paillier._encoding import Encoding
from montgpu.paillier._mask import Mask
from montgpu.paillier._plain import Plain
from montgpu.paillier._private import PrivateKey
from montgpu.paillier._public import PublicKey

__all__ = ["Encoding", "EncryptedArray", "Kind", "Mask", "Plain", "PrivateKey", "PublicKey", "concatenate", "stack"]
