"""Operations on one element of 32 or 64 bits: atomics, signals and waits."""

import struct
from typing import Any, NamedTuple

from . import _core, _state
from ._autograd import note_write
from ._core import Operand, operand
from ._dtypes import DType, dtype_of_key
from ._errors import choose
from ._ordering import note_wait, stream_handle

SIGNAL_SET, SIGNAL_ADD = "set", "add"
CMP_EQ, CMP_NE, CMP_GT, CMP_GE, CMP_LT, CMP_LE = "==", "!=", ">", ">=", "<", "<="
_COMPARISONS = {CMP_EQ: 1, CMP_NE: 2, CMP_GT: 3, CMP_GE: 4, CMP_LT: 5, CMP_LE: 6}

_SIGNALS = ("int64", "uint64")
_INTEGERS = ("int32", "uint32", *_SIGNALS)
_NUMBERS = (*_INTEGERS, "float32", "float64")


class Word(NamedTuple):
    operand: Operand
    dtype: DType

    def bits_of(self, value: float) -> int:
        is_real = self.dtype.kind == "float"
        if not hasattr(value, "__float__" if is_real else "__index__"):
            raise TypeError(f"{value!r} is no value for an element of {self.dtype.name}")
        try:
            return int.from_bytes(struct.pack(self.dtype.format, value), "little")
        except (struct.error, OverflowError):
            raise ValueError(f"{value} is out of range for {self.dtype.name}") from None

    def value_of(self, bits: int) -> Any:
        return struct.unpack(self.dtype.format, bits.to_bytes(self.dtype.size, "little"))[0]


def _word(
    name: str, array: Any, pe: int, dtypes: tuple[str, ...], is_written: bool, stream: Any = None
) -> Word:
    word = operand(name, array, is_written, pe, stream)
    dtype = dtype_of_key(word.dtype)
    if dtype.name not in dtypes:
        raise TypeError(f"{name} is of {dtype.name}; this call takes {', '.join(dtypes)}")
    if word.nbytes != dtype.size:
        raise ValueError(f"{name} has {word.nbytes // dtype.size} elements, and must have one")
    if word.address % dtype.size:
        raise ValueError(f"{name} is not aligned to its {dtype.size} bytes")
    return Word(word, dtype)


def signal_word(signal: Any, pe: int, stream: Any) -> Word:
    return _word("signal", signal, pe, _SIGNALS, True, stream)


def note_write_on(pe: int, dest: Operand) -> None:
    """A write to another PE's copy leaves this PE's tensor as it is."""
    if dest.is_tensor and pe == _state.running().pe:
        note_write(dest.array)


def _atomic(name: str, dtypes: tuple[str, ...], dest: Any, pe: int, *values: float) -> Any:
    word = _word("dest", dest, pe, dtypes, bool(values))
    arguments = [word.bits_of(value) for value in values]
    stream_handle(None, word.operand, has_stream_form=False)
    if values:
        note_write_on(pe, word.operand)
    routine = getattr(_core, f"shmem_uint{8 * word.dtype.size}_atomic_{name}")
    bits = routine(word.operand, *arguments, pe)
    return None if bits is None else word.value_of(bits)


def atomic_fetch(source: Any, pe: int) -> Any:
    return _atomic("fetch", _NUMBERS, source, pe)


def atomic_set(dest: Any, value: float, pe: int) -> None:
    _atomic("set", _NUMBERS, dest, pe, value)


def atomic_swap(dest: Any, value: float, pe: int) -> Any:
    """Like every atomic that returns a value, it returns the one from before."""
    return _atomic("swap", _NUMBERS, dest, pe, value)


def atomic_compare_swap(dest: Any, expected: int, value: int, pe: int) -> int:
    return int(_atomic("compare_swap", _INTEGERS, dest, pe, expected, value))


def atomic_add(dest: Any, value: int, pe: int) -> None:
    _atomic("add", _INTEGERS, dest, pe, value)


def atomic_fetch_add(dest: Any, value: int, pe: int) -> int:
    return int(_atomic("fetch_add", _INTEGERS, dest, pe, value))


def atomic_inc(dest: Any, pe: int) -> None:
    atomic_add(dest, 1, pe)


def atomic_fetch_inc(dest: Any, pe: int) -> int:
    return atomic_fetch_add(dest, 1, pe)


def atomic_and(dest: Any, value: int, pe: int) -> None:
    _atomic("and", _INTEGERS, dest, pe, value)


def atomic_fetch_and(dest: Any, value: int, pe: int) -> int:
    return int(_atomic("fetch_and", _INTEGERS, dest, pe, value))


def atomic_or(dest: Any, value: int, pe: int) -> None:
    _atomic("or", _INTEGERS, dest, pe, value)


def atomic_fetch_or(dest: Any, value: int, pe: int) -> int:
    return int(_atomic("fetch_or", _INTEGERS, dest, pe, value))


def atomic_xor(dest: Any, value: int, pe: int) -> None:
    _atomic("xor", _INTEGERS, dest, pe, value)


def atomic_fetch_xor(dest: Any, value: int, pe: int) -> int:
    return int(_atomic("fetch_xor", _INTEGERS, dest, pe, value))


def _call_in_order(name: str, word: Word, stream: Any, *arguments: int) -> None:
    if (handle := stream_handle(stream, word.operand)) is None:
        getattr(_core, f"shmem_{name}")(word.operand, *arguments)
    else:
        getattr(_core, f"shmemx_{name}_on_stream")(word.operand, *arguments, handle)


def _signal(name: str, signal: Any, value: int, pe: int, stream: Any) -> None:
    word = signal_word(signal, pe, stream)
    _call_in_order(name, word, stream, word.bits_of(value), pe)
    note_write_on(pe, word.operand)


def signal_set(signal: Any, value: int, pe: int, *, stream: Any = None) -> None:
    _signal("signal_set", signal, value, pe, stream)


def signal_add(signal: Any, value: int, pe: int, *, stream: Any = None) -> None:
    _signal("signal_add", signal, value, pe, stream)


def signal_fetch(signal: Any) -> int:
    """The value of this PE's own signal."""
    return int(_atomic("fetch", _SIGNALS, signal, _state.running().pe))


def _condition(element: Any, cmp: str, value: int, stream: Any = None) -> tuple[Word, int, int]:
    word = _word("element", element, _state.running().pe, _INTEGERS, False, stream)
    return word, choose("cmp", cmp, _COMPARISONS), word.bits_of(value)


def wait_until(element: Any, cmp: str, value: int, *, stream: Any = None) -> None:
    """Waits until this PE's own element compares so with `value`. On the GPU, the stream waits."""
    word, comparison, bits = _condition(element, cmp, value, stream)
    _call_in_order(f"{word.dtype.name}_wait_until", word, stream, comparison, bits)
    if word.operand.on_gpu or stream is not None:
        note_wait(stream, word.operand)


def test(element: Any, cmp: str, value: int) -> bool:
    """Whether this PE's own element compares so with `value` now. It waits for no stream."""
    word, comparison, bits = _condition(element, cmp, value)
    if (usage := _core.usage_at(word.operand.address)) and usage.ready:
        usage.ready.wait()  # Until then it may hold an earlier array's value.
        usage.ready = None
    return bool(getattr(_core, f"shmem_{word.dtype.name}_test")(word.operand, comparison, bits))
