"""Whole jobs, judged from outside."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from jobs import launcher, program, require, run

from slabshmem import _core

TESTS = Path(__file__).parent
EXAMPLES = TESTS.parents[1] / "examples"
IN_JOB = ["-m", "pytest", "-qsx", "-p", "no:cacheprovider", str(TESTS / "in_job")]


@pytest.mark.parametrize(("name", "pes"), [("oshrun", 3), ("torchrun", 2)])
def test_the_suite_passes_under_each_launcher(name: str, pes: int) -> None:
    assert run([*launcher(name, pes), *IN_JOB]).count(" passed") == pes


def test_the_suite_passes_with_every_pe_remote() -> None:
    command = [*launcher("oshrun", 2), *IN_JOB, "-k", "not torch and not 100000"]
    assert run(command, ROCSHMEM_TRANSPORT="mpi", OMPI_MCA_btl="tcp,self").count(" passed") == 2


@pytest.mark.parametrize(
    ("name", "example"), [("oshrun", "numpy_heat.py"), ("torchrun", "torch_gradients.py")]
)
def test_the_examples_check_their_results(name: str, example: str) -> None:
    assert "on 2 PEs" in run([*launcher(name, 2), str(EXAMPLES / example)])


@pytest.mark.parametrize(
    ("pes", "example", "text"),
    [(1, "torch_experts.py", "the same gradients"), (2, "triton_handover.py", "on 2 PEs")],
)
def test_the_examples_for_a_gpu_check_their_results(pes: int, example: str, text: str) -> None:
    require("triton")
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("there is no GPU")
    assert text in run([*launcher("torchrun", pes), str(EXAMPLES / example)])


@pytest.mark.parametrize(("memory", "compiler"), [("host", "aot_eager"), ("device", "inductor")])
def test_a_collective_compiles_without_a_process_group(memory: str, compiler: str) -> None:
    """Then the operator is first imported while Dynamo traces."""
    if not pytest.importorskip("torch").cuda.is_available() and memory == "device":
        pytest.skip("there is no GPU")
    text = f"""
        import torch

        @torch.compile(fullgraph=True, backend="{compiler}")
        def double_the_sum(counts):
            counts += 1
            shmem.all_reduce(counts, counts)
            return 2 * counts

        shmem.init()
        counts = torch.from_dlpack(shmem.zeros(3, "int32", memory="{memory}"))
        assert [double_the_sum(counts).tolist() for _ in range(2)] == [[4] * 3, [12] * 3]
        assert counts.tolist() == [6] * 3
    """
    run([*launcher("torchrun", 2), *program(text)])


def test_the_manuals_programs_run() -> None:
    blocks = (TESTS.parents[1] / "docs/python.md").read_text().split("```python\n")[1:]
    assert blocks
    for block in blocks:
        run([*launcher("oshrun", 2), "-c", block.split("```")[0]])


def test_it_imports_no_array_library_and_raises_outside_a_job() -> None:
    text = """
        import sys
        assert not {"numpy", "torch", "cupy", "mpi4py"} & sys.modules.keys()
        import pytest
        calls = [shmem.my_pe, shmem.barrier_all, shmem.quiet, shmem.fence, shmem.finalize,
                 shmem.Heap, shmem.Slab, lambda: shmem.zeros(1), lambda: shmem.put(b"", b"", 0)]
        for _ in range(2):
            for call in calls:
                pytest.raises(RuntimeError, call).match("call slabshmem.init")
            shmem.init()
            shmem.init()
            heap = shmem.Heap()
            shmem.finalize()
            assert heap.zeros(2).size == 2
            shmem.finalize()
        shmem.init()
        pytest.raises(ValueError, heap.stats).match("its job has ended")
        pytest.raises(RuntimeError, shmem.init, uniqueid=bytes(128), pe=0, npes=1)
        pytest.raises(TypeError, shmem.init, pe=0)
    """
    run([sys.executable, *program(text)])


SUMS_THE_PES = """
        total = shmem.zeros(1, "int64")
        memoryview(total)[0] = shmem.my_pe() + 1
        shmem.all_reduce(total, total)
        print(f"sum {memoryview(total)[0]}", flush=True)
"""


def require_cuda() -> None:
    require("torch")
    if not _core.GPU_DEVICE_TYPE or _core.shmemi_gpu_index() < 0:
        pytest.skip("there is no GPU")


def test_an_ordinary_tensor_is_reduced_with_no_heap_made_beforehand() -> None:
    require_cuda()
    text = """
        import pytest, torch
        shmem.init()
        x = torch.full((1000,), shmem.my_pe() + 1.0, device="cuda")
        with pytest.raises(ValueError, match="streams meet only"):
            shmem.all_reduce(x, x, team=shmem.TEAM_SHARED)
        shmem.all_reduce(x, x, "avg")
        assert x.tolist() == [1.5] * 1000
    """
    run([*launcher("oshrun", 2), *program(text)])


def test_pes_that_differ_in_the_size_of_a_collective_on_a_stream_are_named() -> None:
    require_cuda()
    text = """
        import torch
        shmem.init()
        x = torch.ones(1024 * (shmem.my_pe() + 1), device="cuda")
        shmem.all_reduce(x, x)
        shmem.barrier_all()
    """
    output = run([*launcher("oshrun", 2), *program(text)], status=1)
    assert re.search(r"slabshmem: PE \d: .*all_reduce", output), output


def test_a_process_group_starts_a_job_on_its_members() -> None:
    text = """
        import sys, torch.distributed as dist
        dist.init_process_group("gloo")
        group = dist.new_group([0, 2])
        if dist.get_rank() != 1:
            shmem.init(group=group)
        dist.barrier()
        dist.destroy_process_group()
        shmem.is_initialized() or sys.exit()
    """
    output = run([*launcher("torchrun", 3), *program(text + "\n" + SUMS_THE_PES)])
    assert output.count("sum 3") == 2


def test_a_communicator_starts_a_job_on_its_ranks() -> None:
    require("mpi4py")
    text = """
        from mpi4py import MPI
        shmem.init(comm=MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank // 2))
    """
    output = run([*launcher("oshrun", 3), *program(text + "\n" + SUMS_THE_PES)])
    assert (output.count("sum 3"), output.count("sum 1")) == (2, 1)


def test_a_unique_id_starts_a_job_after_a_wrong_one_has_failed() -> None:
    text = """
        import pytest, subprocess, sys
        if len(sys.argv) == 1:
            uniqueid = shmem.get_uniqueid()
            subprocess.Popen([*sys.orig_argv, uniqueid.hex()])
        else:
            uniqueid = bytes.fromhex(sys.argv[1])
            pytest.raises(ValueError, shmem.init, uniqueid=bytes(128), pe=1, npes=2)
        shmem.init(uniqueid=uniqueid, pe=len(sys.argv) - 1, npes=2)
    """
    assert run([sys.executable, *program(text + "\n" + SUMS_THE_PES)]).count("sum 3") == 2


def test_an_exception_of_the_communicator_reaches_the_caller() -> None:
    text = """
        import pytest, types
        broken = types.SimpleNamespace(Get_rank=lambda: 0, Get_size=lambda: 2,
                                       allgather=lambda own: 1 / 0)
        pytest.raises(ZeroDivisionError, shmem.init, comm=broken)
        shmem.init()
    """
    assert "sum 1" in run([sys.executable, *program(text + "\n" + SUMS_THE_PES)])


def test_an_unknown_launcher_raises() -> None:
    output = run([sys.executable, *program("shmem.init()")], 1, RANK="0", WORLD_SIZE="2")
    assert "RuntimeError: this is one of several processes" in output


def test_a_program_that_a_pe_starts_is_one_pe() -> None:
    text = """
        import os, subprocess, sys
        shmem.init()
        child = "import slabshmem as s; s.init(); print(f'child of {s.n_pes()}')"
        subprocess.run([sys.executable, "-c", child], env=dict(os.environ), check=True)
    """
    assert run([*launcher("oshrun", 2), *program(text)]).count("child of 1") == 2


def test_views_may_outlive_the_program() -> None:
    text = """
        import numpy
        shmem.init()
        views = numpy.asarray(shmem.zeros(9)), numpy.from_dlpack(shmem.Heap().zeros(9))
    """
    assert run([*launcher("oshrun", 2), *program(text)]) == ""


def test_a_pe_that_skips_a_collective_is_named() -> None:
    text = """
        shmem.init()
        try:
            shmem.zeros(-shmem.my_pe())
        except ValueError:
            shmem.barrier_all()
    """
    output = run([*launcher("oshrun", 2), *program(text)], 1)
    assert "slabshmem.zeros" in output
    assert "shmem_barrier_all" in output


def test_an_uncaught_exception_ends_the_waiting_pes() -> None:
    text = """
        shmem.init()
        1 / shmem.my_pe()
        shmem.wait_until(shmem.Heap(team=shmem.TEAM_SELF).zeros(1, "int64"), "==", 1)
    """
    assert "ZeroDivisionError" in run([*launcher("oshrun", 2), *program(text)], 1)


def test_calls_keep_the_count_of_references_to_none() -> None:
    text = """
        import sys
        shmem.init()
        word = shmem.zeros(1, "int64")
        before = sys.getrefcount(None)
        for _ in range(1000):
            shmem.put(word, word, 0)
            shmem.barrier_all()
        assert abs(sys.getrefcount(None) - before) < 100
    """
    run([sys.executable, *program(text)])


def test_a_start_under_torchrun_ignores_the_keys_of_earlier_attempts() -> None:
    """The workers of each attempt share their agent's store, and all see a restart count of 0."""
    dist = pytest.importorskip("torch.distributed")
    store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    text = """
        import os, time
        time.sleep(2 * (os.environ["RANK"] == os.environ["LATE"]))
        shmem.init()
    """
    common = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(store.port),
        "WORLD_SIZE": "2",
        "TORCHELASTIC_USE_AGENT_STORE": "True",
    }
    command = [sys.executable, *program(text + "\n" + SUMS_THE_PES)]
    for late, counts in ("", "00"), ("1", "00"), ("0", "01"):
        with ThreadPoolExecutor() as pool:
            outputs = [
                pool.submit(
                    run,
                    command,
                    0,
                    RANK=rank,
                    LATE=late,
                    TORCHELASTIC_RESTART_COUNT=count,
                    **common,
                )
                for rank, count in zip("01", counts, strict=True)
            ]
        assert all("sum 3" in output.result() for output in outputs)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize(("how", "codes"), [("returns", [0, 0]), ("exits", [3, 3])])
def test_a_worker_of_multiprocessing_ends_as_a_process_does(
    method: str, how: str, codes: list[int]
) -> None:
    assert run([sys.executable, str(TESTS / "workers.py"), method, how]) == f"{codes}\n"


def test_a_jax_array_is_a_source_and_no_destination() -> None:
    require("jax")
    text = """
        import jax.numpy as jnp, pytest
        shmem.init()
        for dtype in "float32", "bfloat16", "float8_e4m3fn":
            source, dest = jnp.arange(4).astype(dtype), shmem.zeros(4, dtype)
            shmem.put(dest, source, 0)
            assert jnp.from_dlpack(dest).tolist() == [0, 1, 2, 3]
            pytest.raises(ValueError, shmem.get, source, dest, 0).match("read-only")
            source.delete()
            pytest.raises(TypeError, shmem.put, dest, source, 0)
    """
    run([sys.executable, *program(text)], JAX_PLATFORMS="cpu")


def test_torch_keeps_a_tensor_in_its_heap_even_if_it_is_imported_last() -> None:
    require("torch")
    text = """
        import numpy, pytest
        shmem.init()
        view = numpy.asarray(shmem.zeros(4))
        import torch
        pytest.raises(RuntimeError, torch.from_numpy(view).share_memory_).match("symmetric")
    """
    run([sys.executable, *program(text)])
