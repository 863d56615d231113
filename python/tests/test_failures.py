"""After survive(), what would end a job raises on every PE, and the processes exit by themselves.

No launcher is used, since it would kill the others when one PE dies.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from jobs import ENVIRONMENT, program, require

START = """
    import os, pathlib, signal, sys, threading, time
    from slabshmem import _failures

    me, path = int(sys.argv[1]), pathlib.Path(sys.argv[2])
    if me == 0:
        path.with_suffix(".new").write_bytes(shmem.get_uniqueid())
        path.with_suffix(".new").rename(path)
    while not path.exists():
        time.sleep(0.01)
    shmem.init(uniqueid=path.read_bytes(), pe=me, npes=3)
    _failures.survive()
    data = shmem.zeros(4, "int64")

    def report(call, *arguments):
        try:
            call(*arguments)
        except _failures.JobError as error:
            os.write(1, f"raised: {error}\\n".encode())

    def reduce():
        report(shmem.all_reduce, data, data)
"""
END = """
    report(shmem.barrier_all)
    report(_failures.check)
    assert len(memoryview(data).tolist()) == 4
    shmem.finalize()
    report(shmem.init)
    sys.exit(40 + me)
"""
WAITS_FOR_FAILURE = "report(lambda: [_failures.check() or time.sleep(0.01) for _ in range(3000)])"

# What PE 2 does while the others reduce, its status, and the cause that they get.
FAULTS = {
    "killed": ("os.kill(os.getpid(), signal.SIGKILL)", -9, "PE 2 has died"),
    "error": ("sys.exit(7)", 7, "PE 2 has exited with status 7"),
    "early_exit": ("sys.exit(0)", 0, "must make the same collective calls|has called exit"),
    "mismatch": ("report(shmem.barrier_all)", 42, "must make the same collective calls"),
    "timeout": (WAITS_FOR_FAILURE, 42, "timeout: has waited 1.5 s for PE"),
    "abort": ("_failures.abort('no more data')", 42, "PE 2: abort: no more data"),
}
ROUTES = {"near": {}, "far": {"ROCSHMEM_TRANSPORT": "ucx"}}


def run_three(text: str, folder: Path, route: str) -> list[tuple[str, int]]:
    command = [sys.executable, *program("\n".join(map(textwrap.dedent, [START, text, END])))]
    pes = [
        subprocess.Popen(
            [*command, str(pe), str(folder / "id")],
            env={**ENVIRONMENT, **ROUTES[route]},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for pe in range(3)
    ]
    try:
        results = [(pe.communicate(timeout=60)[0], pe.returncode) for pe in pes]
    finally:
        for pe in pes:
            pe.kill()
    if "which this build lacks" in results[0][0]:
        pytest.skip("the library was built without UCX")
    return results


def require_raised(output: str, cause: str, times: int) -> None:
    lines = [line for line in output.splitlines() if line.startswith("raised:")]
    assert len(lines) == times and len(set(lines)) == 1, output
    assert re.search(cause, lines[0]), output


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("fault", FAULTS)
def test_the_others_raise_and_live_on(fault: str, route: str, tmp_path: Path) -> None:
    action, status, cause = FAULTS[fault]
    limit = 1.5 if fault == "timeout" else 0
    text = f"""
        _failures.set_timeout({limit})
        time.sleep(0.1)
        {action} if me == 2 else reduce()
    """
    results = run_three(text, tmp_path, route)
    assert [code for _, code in results] == [40, 41, status], results
    for output, _ in results[:2]:
        require_raised(output, cause, 4)


@pytest.mark.parametrize("route", ROUTES)
def test_every_waiting_thread_raises(route: str, tmp_path: Path) -> None:
    text = """
        word = shmem.zeros(1, "int64")
        calls = [(shmem.wait_until, word, "==", 1), (shmem.Team, [me, (me + 1) % 3], me)]
        threads = [threading.Thread(target=report, args=call) for call in calls]
        for thread in threads:
            thread.start()
        time.sleep(0.2)
        _failures.abort("enough") if me == 2 else None
        for thread in threads:
            thread.join()
    """
    for pe, (output, status) in enumerate(run_three(text, tmp_path, route)):
        assert status == 40 + pe, output
        require_raised(output, "enough", 5)


ON_STREAMS = {
    "killed": ("os.kill(os.getpid(), signal.SIGKILL)", "PE 2 has died"),
    "mismatch": ("on_stream(x[:8])", "differ"),
    "timeout": (WAITS_FOR_FAILURE, "timeout: has waited 1.5 s for PE"),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("fault", ON_STREAMS)
def test_kernels_give_up_and_leave_the_gpu_usable(fault: str, route: str, tmp_path: Path) -> None:
    require("torch")
    import torch

    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    action, cause = ON_STREAMS[fault]
    text = f"""
        import torch
        shmem.default_heap("device")
        team = shmem.Team([1, 0, 2])
        x = torch.ones(1000, device="cuda")

        def on_stream(x):
            report(lambda: [shmem.all_reduce(x, x, team=team), torch.cuda.synchronize(),
                            _failures.check()])

        on_stream(x)
        assert x.sum() == 3000
        shmem.barrier_all()
        _failures.set_stream_timeout(shmem.TEAM_WORLD, 600)
        _failures.set_stream_timeout(team, {1.5 if fault == "timeout" else 600})
        time.sleep(0.1)
        {action} if me == 2 else on_stream(x)
        assert torch.ones(5, device="cuda").sum() == 5
    """
    for pe, (output, status) in enumerate(run_three(text, tmp_path, route)[:2]):
        assert status == 40 + pe, output
        require_raised(output, cause, 4)
