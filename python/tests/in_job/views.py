"""One interface to the array libraries, so that each test runs on all of them."""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy
from numpy.testing import assert_array_equal

import slabshmem as shmem


def ring() -> tuple[int, int, int, int]:
    """This PE, the number of PEs, and its left and right neighbours."""
    me, n = shmem.my_pe(), shmem.n_pes()
    return me, n, (me - 1) % n, (me + 1) % n


class Views:
    library = "numpy"

    def __init__(self, memory: str) -> None:
        self.memory = memory
        self.module: Any = importlib.import_module(self.library)

    def view(self, array: shmem.Array) -> Any:
        return self.module.asarray(array)

    def private(self, values: Any) -> Any:
        return self.module.array(values)

    def read(self, view: Any) -> Any:
        return numpy.array(view)

    def zeros(self, shape: Any, dtype: str = "int64") -> Any:
        return self.view(shmem.zeros(shape, dtype, memory=self.memory))

    def symmetric(self, values: Any) -> Any:
        """Every PE's copy holds its own values when this returns."""
        view = self.zeros(numpy.shape(values), str(numpy.asarray(values).dtype))
        view[...] = self.private(values)
        shmem.barrier_all()
        return view

    def expect(self, view: Any, values: Any) -> None:
        assert_array_equal(self.read(view), values)

    # The rest are for libraries with streams.

    def new_stream(self) -> Any:
        raise NotImplementedError

    def using(self, stream: Any) -> Any:
        return stream

    def wait(self) -> None:
        """Between nodes, a kernel or graph that communicates must end before a read."""
        raise NotImplementedError

    def delay(self) -> None:
        """Keeps the current stream busy for about a third of a second."""
        raise NotImplementedError

    def is_busy(self) -> bool:
        raise NotImplementedError

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        raise NotImplementedError


_DELAY_CYCLES = 600_000_000


class TorchViews(Views):
    library = "torch"

    def view(self, array: shmem.Array) -> Any:
        return self.module.from_dlpack(array)

    def private(self, values: Any) -> Any:
        tensor = self.module.from_numpy(numpy.array(values))
        return tensor if self.memory == "host" else tensor.cuda()

    def read(self, view: Any) -> Any:
        return view.cpu().numpy()

    def new_stream(self) -> Any:
        return self.module.cuda.Stream()

    def using(self, stream: Any) -> Any:
        return self.module.cuda.stream(stream)

    def wait(self) -> None:
        self.module.cuda.current_stream().synchronize()

    def delay(self) -> None:
        self.module.cuda._sleep(_DELAY_CYCLES)

    def is_busy(self) -> bool:
        return not self.module.cuda.current_stream().query()

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        graph = self.module.cuda.CUDAGraph()
        with self.module.cuda.graph(graph):
            work()
        return lambda: graph.replay()


class CupyViews(Views):
    library = "cupy"

    def view(self, array: shmem.Array) -> Any:
        return self.module.from_dlpack(array)

    def read(self, view: Any) -> Any:
        return view.get()

    def new_stream(self) -> Any:
        return self.module.cuda.Stream(non_blocking=True)

    def wait(self) -> None:
        self.module.cuda.get_current_stream().synchronize()

    def delay(self) -> None:
        loop = f"for (long long end = clock64() + {_DELAY_CYCLES}; clock64() < end;) {{}}"
        source = f'extern "C" __global__ void delay() {{ {loop} }}'
        self.module.RawKernel(source, "delay")((1,), (1,), ())

    def is_busy(self) -> bool:
        return not self.module.cuda.get_current_stream().done

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        with self.new_stream() as stream:
            stream.begin_capture()
            work()
            graph = stream.end_capture()
        return lambda: graph.launch()


VIEWS = {views.library: views for views in (Views, TorchViews, CupyViews)}


@contextlib.contextmanager
def own_heap(*arguments: Any, **options: Any) -> Iterator[shmem.Heap]:
    heap = shmem.Heap(*arguments, **options)
    yield heap
    heap.close()
