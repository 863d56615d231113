"""Writes the calls of python/kernels/triton.cu into a kernel, as inline PTX."""

import sys
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from ._link import DIGEST, WORDS

_MOST_WORDS = 4096  # a kernel may declare 48 KiB of shared memory
_DIGEST = tl.constexpr(DIGEST)


def _stamp():  # type: ignore[no-untyped-def]  # noqa: ANN202
    return _DIGEST


def as_seen_by_inductor(package: str) -> str:
    """A `__module__` with which a name of this package reaches Inductor's copy of a kernel.

    For a global of the kernel Inductor writes `from {__module__} import {__name__} as ...`, but
    only if that starts with "triton". An empty package is for the name of a module.
    """
    return "triton import language;" + (package and f" from {package}")


def _let_inductor_pass_addresses() -> None:
    """PyTorch 2.11's Inductor fails on an int argument of over 32 bits, as `slab.pointer` is, since
    it takes it for SymPy's. It has Triton read the kernel before it comes to that."""
    signatures: Any = sys.modules.get("torch._inductor.codegen.triton_utils")
    fits: Any = getattr(signatures, "expr_fits_within_32bit", None)
    if fits and fits.__module__ != __name__:
        signatures.expr_fits_within_32bit = lambda value: fits(sys.modules["sympy"].sympify(value))


def builtin(function: Callable[..., Any]) -> Any:
    """Makes a function callable in kernels, whose keys in the cache then depend on our code."""
    made = tl.core.builtin(function)
    made.__triton_aggregate__, made.hash_attrs = True, [triton.jit(_stamp)]
    made.__module__ = as_seen_by_inductor(function.__module__)
    return made


def constant(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def _word(semantic: Any, name: str, value: Any) -> Any:
    tensor = semantic.to_tensor(value)
    if not (tensor.dtype.is_int() or tensor.dtype.is_ptr()):
        raise TypeError(f"{name} is of {tensor.dtype}, and must be an integer or a pointer")
    return semantic.cast(tensor, tl.int64)


def _assemble(semantic: Any, lines: list[str], words: list[Any]) -> Any:
    text, constraints = "\n".join(("{", *lines, "}")), "=l" + ",l" * len(words)
    return tl.inline_asm_elementwise(
        text, constraints, words, tl.int64, False, 1, _semantic=semantic
    )


def _call(semantic: Any, name: str, words: list[Any]) -> Any:
    _let_inductor_pass_addresses()
    places = [f"argument{i}" for i in range(len(words))]
    lines = [f".param .b64 {place};" for place in (*places, "result")]
    lines += [f"st.param.b64 [{place}], ${i + 1};" for i, place in enumerate(places)]
    lines += [f"call (result), slabshmem_{name}, ({', '.join(places)});"]
    return _assemble(semantic, [*lines, "ld.param.b64 $0, [result];"], words)


def _scalar(semantic: Any, name: str, value: Any) -> Any:
    word = _word(semantic, name, value)
    if word.type.is_block():
        raise TypeError(f"{name} must be a scalar, since the whole program makes this call once")
    return word


def call_once(semantic: Any, name: str, **arguments: Any) -> Any:
    """All of the program's threads call together."""
    return _call(semantic, name, [_scalar(semantic, *each) for each in arguments.items()])


def call_anywhere(semantic: Any, name: str, **arguments: Any) -> Any:
    """For what only computes, so that any thread may call for any element, any number of times."""
    return _call(semantic, name, [_word(semantic, *each) for each in arguments.items()])


def call_for_each(semantic: Any, name: str, slab: Any, values: Any) -> Any:
    """Calls once for each element. Triton may give an element to several threads, and may compute
    it twice. So the elements go to shared memory, where that does no harm, and the results return.
    """
    values = _word(semantic, "the tensor", values)
    if not values.type.is_block():
        return call_once(semantic, name, slab=slab, value=values)
    count = values.type.numel
    if count > _MOST_WORDS:
        raise ValueError(f"the tensor has {count} elements; one call takes {_MOST_WORDS} at most")
    indices = semantic.cast(semantic.arange(0, count), tl.int64)
    indices = semantic.reshape(indices, [constant(each) for each in values.shape], False)

    words = _assemble(semantic, [f"cvta.shared.u64 $0, {WORDS}; // {count}"], [])
    places = semantic.add(words, semantic.mul(indices, 8, False), False)
    semantic.debug_barrier()  # all have read the last call's results
    _assemble(semantic, ["st.b64 [$1], $2;", "mov.b64 $0, 0;"], [places, values])
    call_once(semantic, f"{name}_each", slab=slab, words=words, count=count)
    return _assemble(semantic, ["ld.b64 $0, [$1];"], [places])
