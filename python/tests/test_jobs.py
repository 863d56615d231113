"""Whole jobs, judged from outside. $OSHRUN names the launcher, if it is not oshrun on PATH."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
EXAMPLES = TESTS.parents[1] / "examples"
LOOPBACK = {
    "ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME": "lo",
    "GLOO_SOCKET_IFNAME": "lo",
    "UCX_NET_DEVICES": "lo",
    "UCX_TLS": "tcp,self",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "SLABSHMEM_CLAIMED_RANK"},
    **LOOPBACK,
}
IN_JOB = ["-m", "pytest", "-qsx", "-p", "no:cacheprovider", str(TESTS / "in_job")]


def require(module: str) -> None:
    if not importlib.util.find_spec(module):
        pytest.skip(f"{module} is not installed")


def launcher(name: str, pes: int) -> list[str]:
    if name == "torchrun":
        require("torch")
        meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        torchrun = [sys.executable, "-m", "torch.distributed.run", *meeting]
        return [*torchrun, f"--nproc-per-node={pes}", "--no-python", sys.executable]
    oshrun = shutil.which(os.environ.get("OSHRUN", "oshrun"))
    if not oshrun:
        pytest.skip("there is no oshrun")
    return [oshrun, "-np", str(pes), sys.executable]


def program(text: str) -> list[str]:
    return ["-c", "import slabshmem as shmem\n" + textwrap.dedent(text)]


def run(command: list[str], status: int = 0, **variables: str) -> str:
    job = subprocess.run(
        command,
        env={**ENVIRONMENT, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=240,
    )
    assert job.returncode == status, job.stdout
    return job.stdout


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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("shmem.wait_until(word, '==', 1)", "interrupted while waiting"),
        ("while True: shmem.barrier_all()", "KeyboardInterrupt"),
    ],
)
def test_ctrl_c_ends_a_waiting_job(call: str, message: str) -> None:
    text = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        shmem.init()
        word = shmem.zeros(1, "int64")
        print(flush=True)
        {call}
    """
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, *program(text)], stdout=pipe, stderr=pipe, text=True, env=ENVIRONMENT
    ) as job:
        try:
            assert job.stdout
            job.stdout.readline()
            time.sleep(1)
            job.send_signal(signal.SIGINT)
            assert message in job.communicate(timeout=30)[1]
        finally:
            job.kill()
    assert job.returncode == -signal.SIGINT
