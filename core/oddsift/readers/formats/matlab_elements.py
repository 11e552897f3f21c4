"""Validates a MATLAB file of version 5 to 7 before SciPy reads it, since a corrupt element crashes SciPy."""

import struct
import zlib

from oddsift.readers import limits

_HEADER_BYTES = 128
_MATRIX = 14
_COMPRESSED = 15
_PRIMITIVE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CLASSES_WITH_VALUES = range(4, 16)
_SPARSE = 5
_COMPLEX = 0x800


def check_elements(data: bytes) -> None:
    byte_order = {b"\0\1IM": "<", b"\1\0MI": ">"}.get(data[_HEADER_BYTES - 4 : _HEADER_BYTES])
    if byte_order is None:
        raise ValueError("its header is unknown")
    _validate_elements(memoryview(data)[_HEADER_BYTES:], byte_order)


def _validate_elements(data: memoryview, byte_order: str) -> list[int]:
    """Validate the elements in `data` recursively, and return the type of each."""
    offset, element_types = 0, []
    while offset < len(data):
        element_type, size = struct.unpack_from(f"{byte_order}II", data, offset)
        if element_type >> 16:  # a small element, whose size and content share these eight bytes
            element_type, size = element_type & 0xFFFF, 0
        content = data[offset + 8 : offset + 8 + size]
        if element_type == _COMPRESSED:
            unpacked = zlib.decompressobj().decompress(content, limits.UNPACKED_BYTES.max_count + 1)
            limits.UNPACKED_BYTES.check(len(unpacked))
            _validate_elements(memoryview(unpacked), byte_order)
        elif element_type == _MATRIX and size:
            _check_matrix(content, byte_order)
        elif element_type not in (*_PRIMITIVE_TYPES, _MATRIX) or len(content) < size:
            raise ValueError("an element in it is of no known type, or is incomplete")
        element_types.append(element_type)
        offset += 8 + size if element_type == _COMPRESSED else 8 + size + -size % 8
    return element_types


def _check_matrix(content: memoryview, byte_order: str) -> None:
    """An array of values has flags, sizes, a name and its values; a sparse or complex one has more."""
    element_types, (flags,) = _validate_elements(content, byte_order), struct.unpack_from(f"{byte_order}I", content, 8)
    if (array_class := flags & 0xFF) in _CLASSES_WITH_VALUES:
        required_count = (6 if array_class == _SPARSE else 4) + (1 if flags & _COMPLEX else 0)
        if len(element_types) < required_count or not _PRIMITIVE_TYPES.issuperset(element_types):
            raise ValueError("an array in it lacks its values")
