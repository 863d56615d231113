"""Signal handlers run while a call waits, and what they raise comes out of the call."""

import signal
import sys
import textwrap

import pytest
from jobs import launcher, program, run

PRELUDE = """
    import asyncio, os, signal, sys, time
    import numpy, pytest

    def soon(handler=signal.default_int_handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)

    def interrupt(call, *arguments, **options):
        soon()
        pytest.raises(KeyboardInterrupt, call, *arguments, **options)
"""
START = """
    shmem.init()
    me = shmem.my_pe()
    word = numpy.asarray(shmem.zeros(1, "int64"))
"""
ROUTES = {"near": {}, "far": {"ROCSHMEM_TRANSPORT": "mpi", "OMPI_MCA_btl": "tcp,self"}}
on_each_route = pytest.mark.parametrize("route", ROUTES)


def joined(*texts: str) -> list[str]:
    return program("".join(map(textwrap.dedent, [PRELUDE, *texts])))


def run_pair(text: str, route: str = "near", status: int = 0) -> str:
    return run([*launcher("oshrun", 2), *joined(START, text)], status, **ROUTES[route])


def test_ctrl_c_ends_a_wait_even_after_asyncio_has_had_the_signal() -> None:
    text = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        asyncio.run(asyncio.sleep(0))
        soon(lambda *_: os.kill(os.getpid(), signal.SIGINT))
        shmem.wait_until(word, "==", 1)
    """
    assert "KeyboardInterrupt" in run([sys.executable, *joined(START, text)], -signal.SIGINT)


def test_a_wait_can_be_repeated_and_goes_on_after_a_handler() -> None:
    text = """
        interrupt(shmem.wait_until, word, "==", 1)
        soon(lambda *_: shmem.atomic_set(word, 1, me))
        shmem.wait_until(word, "==", 1)
        assert word[0] == 1
    """
    run([sys.executable, *joined(START, text)])


def test_a_start_from_an_id_can_be_interrupted_and_another_made() -> None:
    text = """
        start = time.monotonic()
        interrupt(shmem.init, uniqueid=shmem.get_uniqueid(), pe=0, npes=2)
        assert time.monotonic() - start < 20 and not shmem.is_initialized()
    """
    run([sys.executable, *joined(text, START)])


@on_each_route
@pytest.mark.parametrize("call", ["shmem.barrier_all()", "shmem.zeros(1)", "shmem.Heap()"])
def test_a_handler_can_communicate_during_a_collective(route: str, call: str) -> None:
    text = f"""
        if me == 0:
            soon(lambda *_: (shmem.atomic_set(word, 1, 1), shmem.quiet()))
        else:
            shmem.wait_until(word, "==", 1)
        {call}
    """
    run_pair(text, route)


@on_each_route
@pytest.mark.parametrize(
    "next_call",
    ["shmem.wait_until(word, '==', 2)", "while not shmem.test(word, '==', 2): pass", "pass"],
    ids=["wait", "test", "barrier"],
)
def test_a_later_call_completes_an_interrupted_collective(route: str, next_call: str) -> None:
    text = f"""
        x = numpy.asarray(shmem.zeros(100_000))
        x[:] = me + 1
        if me == 0:
            interrupt(shmem.all_reduce, x, x)
            interrupt(shmem.wait_until, word, "==", 2)
            shmem.atomic_set(word, 1, 1)
            {next_call}
        else:
            shmem.wait_until(word, "==", 1)
            shmem.all_reduce(x, x)
            shmem.atomic_set(word, 2, 0)
        shmem.barrier_all()
        assert (x == 3).all()
        del x, word
        shmem.finalize()
    """
    run_pair(text, route)


def test_a_handlers_own_collective_comes_after_the_one_that_it_interrupts() -> None:
    text = """
        x = numpy.asarray(shmem.zeros(1))
        x[0] = me + 1
        if me == 0:
            soon(lambda *_: (shmem.atomic_set(word, 1, 1), shmem.all_reduce(x, x, "prod")))
            shmem.all_reduce(x, x)
        else:
            shmem.wait_until(word, "==", 1)
            shmem.all_reduce(x, x)
            shmem.all_reduce(x, x, "prod")
        assert x[0] == 9
    """
    run_pair(text)


@on_each_route
def test_a_clean_exit_completes_an_interrupted_collective(route: str) -> None:
    text = """
        x = numpy.asarray(shmem.zeros(100_000))
        x[:] = me + 1
        if me == 0:
            interrupt(shmem.all_reduce, x, x)
            shmem.atomic_set(word, 1, 1)
        else:
            shmem.wait_until(word, "==", 1)
            shmem.all_reduce(x, x)
            print("sums", set(x.tolist()))
    """
    assert "sums {3.0}" in run_pair(text, route)


def test_a_handler_that_exits_with_an_error_ends_the_job() -> None:
    text = """
        if me == 0:
            soon(lambda *_: sys.exit(7))
            shmem.barrier_all()
        shmem.wait_until(word, "==", 1)
    """
    run_pair(text, status=7)


def test_a_get_from_a_stopped_pe_can_be_interrupted() -> None:
    text = """
        word[0] = os.getpid()
        shmem.barrier_all()
        if me == 0:
            pid, fetched = shmem.atomic_fetch(word, 1), numpy.zeros(1, "int64")
            os.kill(pid, signal.SIGSTOP)
            try:
                time.sleep(0.5)
                interrupt(shmem.get, fetched, word, 1)
            finally:
                os.kill(pid, signal.SIGCONT)
            shmem.quiet()
            assert fetched[0] == pid
        shmem.barrier_all()
    """
    run_pair(text, "far")
