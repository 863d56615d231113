"""The element types, under the names that each side knows them by."""

from typing import NamedTuple


class DType(NamedTuple):
    name: str
    kind: str  # int, uint, float, bfloat, complex or bool; a float8 is a kind of its own
    size: int
    format: str  # for the buffer protocol, or empty

    @property
    def key(self) -> int:
        """DLPack's code and width, as dtype_key in core.h joins them."""
        return _DLPACK_CODES[self.kind] << 8 | 8 * self.size


_FLOAT8_CODES = {
    "float8_e3m4": 7,
    "float8_e4m3": 8,
    "float8_e4m3b11fnuz": 9,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}
_DLPACK_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
_DLPACK_CODES |= _FLOAT8_CODES
_ALL = [
    DType("bool", "bool", 1, "?"),
    DType("int8", "int", 1, "b"),
    DType("int16", "int", 2, "h"),
    DType("int32", "int", 4, "i"),
    DType("int64", "int", 8, "l"),
    DType("uint8", "uint", 1, "B"),
    DType("uint16", "uint", 2, "H"),
    DType("uint32", "uint", 4, "I"),
    DType("uint64", "uint", 8, "L"),
    DType("float16", "float", 2, "e"),
    DType("bfloat16", "bfloat", 2, ""),
    DType("float32", "float", 4, "f"),
    DType("float64", "float", 8, "d"),
    DType("complex64", "complex", 8, "Zf"),
    DType("complex128", "complex", 16, "Zd"),
    *(DType(name, name, 1, "") for name in _FLOAT8_CODES),
]
_BY_KEY = {dtype.key: dtype for dtype in _ALL}
_BY_NAME = {dtype.name: dtype for dtype in _ALL}
_ALIASES = {"int": "int64", "float": "float64", "complex": "complex128", "bool_": "bool"}


def dtype_named(given: object) -> DType:
    """Takes a name, a type of Python or NumPy, or a dtype of NumPy or PyTorch."""
    name = given.__name__ if isinstance(given, type) else str(given).removeprefix("torch.")
    dtype = _BY_NAME.get(_ALIASES.get(name, name))
    if dtype is None:
        raise TypeError(f"the dtype {given!r} is not one of {', '.join(_BY_NAME)}")
    return dtype


def dtype_of_key(key: int) -> DType:
    if key not in _BY_KEY:
        raise TypeError(f"the array's dtype is not one of {', '.join(_BY_NAME)}")
    return _BY_KEY[key]
