"""Links the library's PTX into Triton's kernels, and gives each the job when it is loaded.

Both go through Triton's hooks, so they hold whoever compiles a kernel, such as Inductor.
"""

import functools
import hashlib
import json
import re
from pathlib import Path
from typing import Any

import triton

from .. import _core, _state
from .._errors import check

_KNOWN_RELEASES = ("3.6",)
_PTX = Path(__file__).with_name("calls.ptx")

if ".".join(triton.__version__.split(".")[:2]) not in _KNOWN_RELEASES:
    raise ImportError(
        f"slabshmem.triton does not know Triton {triton.__version__}; "
        f"install Triton {' or '.join(_KNOWN_RELEASES)}"
    )
if not _PTX.exists():
    raise ImportError("slabshmem.triton needs a slabshmem that was built for CUDA")

# Of all that decides a kernel's code, for the keys of Triton's cache.
DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in (_PTX, *sorted(_PTX.parent.glob("*.py"))))
).hexdigest()

WORDS = "slabshmem_words"  # an array in shared memory; each use says in a comment how many it needs


@functools.cache
def _library() -> tuple[str, dict[str, str]]:
    """What all calls share, and each call by its name. ptxas inlines those that are not visible."""
    text = _after_header(_PTX.read_text())[1]
    call = re.compile(r"^\.visible (\.func[^\n]* (slabshmem_\w+)\(.*?^\}\n)", re.M | re.S)
    return call.sub("", text), {name: body for body, name in call.findall(text)}


def _after_header(ptx: str) -> tuple[str, str]:
    header, last, rest = ptx.partition(".address_size 64\n")
    return header + last, rest


def _link(ptx: str, metadata: dict[str, Any], options: Any) -> str:
    names = sorted(set(re.findall(r"call \(result\), (slabshmem_\w+)", ptx)))
    if not names or "slabshmem" in metadata:  # a chain of hooks may have two linkers
        return ptx
    if options.num_ctas != 1 or metadata["num_warps"] != options.num_warps:
        raise ValueError(
            "all threads of one block make slabshmem's calls together, "
            "so the kernel can have neither num_ctas above 1 nor warp specialization"
        )
    metadata["slabshmem"] = True
    shared, calls = _library()
    if counts := re.findall(rf"{WORDS}; // (\d+)", ptx):
        shared += f".shared .align 8 .b64 {WORDS}[{max(map(int, counts))}];\n"
    header, kernel = _after_header(ptx)
    # Triton takes its shared memory to be aligned for the matrix units, and ours now comes first.
    kernel = re.sub(r"\.align \d+( \.b8 global_smem)", r".align 1024\1", kernel)
    return "".join((header, shared, *(calls[name] for name in names), kernel))


class _Linker:
    """Triton has room for one hook on its stages, so this one calls the one that it replaces."""

    def __init__(self, earlier: Any) -> None:
        self._earlier = earlier

    def __call__(self, backend: Any, stages: dict[str, Any], options: Any, *rest: Any) -> None:
        if make_ptx := stages.get("ptx"):
            stages["ptx"] = lambda code, metadata: _link(
                make_ptx(code, metadata), metadata, options
            )
        if self._earlier:
            self._earlier(backend, stages, options, *rest)


def _is_linked(files: dict[str, str]) -> bool:
    paths = (Path(path) for name, path in files.items() if name.endswith(".json"))
    return any("slabshmem" in json.loads(path.read_text()) for path in paths)


def _require_job(module: int, function: int, name: str, files: dict[str, str], key: str) -> None:
    if _is_linked(files):
        _state.running()


def _register(module: int, function: int, name: str, files: dict[str, str], key: str) -> None:
    """Triton never unloads a module."""
    if _is_linked(files):
        check(_core.shmemx_module_register(module))


def install_hooks() -> None:
    hooks = triton.knobs.runtime
    if not isinstance(hooks.add_stages_inspection_hook, _Linker):
        hooks.add_stages_inspection_hook = _Linker(hooks.add_stages_inspection_hook)
    hooks.kernel_load_start_hook.add(_require_job)
    hooks.kernel_load_end_hook.add(_register)
