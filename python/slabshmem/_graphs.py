"""The graphs that streams are captured into, for blocks to outlive them."""

from __future__ import annotations

import threading

from . import _core
from ._errors import check
from ._streams import Event, Stream
from ._teams import new_handle, read_handle


class Graph:
    """To a block it is one more stream, whose work ends with the graph and its last replay."""

    def __init__(self, capture: int, stream: Stream) -> None:
        self.handle = -capture  # which is no stream's
        place = new_handle()
        check(_core.shmemi_graph_watch(stream.handle, place))
        self._watch = read_handle(place)

    def has_ended(self) -> bool:
        with _lock:
            if self._watch and _core.shmemi_graph_has_ended(self._watch):
                self._watch = 0
            return not self._watch

    def record(self) -> Event:
        """Only the program can end a graph, so nobody waits for that."""
        return Event(self.has_ended, lambda: None)


_lock = threading.RLock()
_graphs: dict[int, Graph] = {}  # by the capture's number


def graph_of(stream: Stream) -> Graph | None:
    """The graph that work for the stream now goes into."""
    if not stream.handle or not (capture := _core.shmemi_capture_of(stream.handle)):
        return None
    with _lock:
        if capture not in _graphs:
            for ended in [number for number, graph in _graphs.items() if graph.has_ended()]:
                del _graphs[ended]
            _graphs[capture] = Graph(capture, stream)
        return _graphs[capture]
