"""The process group. Its methods have PyTorch's names and arguments, and each states its operation
as a task."""

import contextlib
import itertools
import types
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C._dynamo import eval_frame

from .. import _core, _failures, _state
from .._core import ALL_GATHER, ALL_REDUCE, ALL_TO_ALL, BROADCAST, REDUCE_SCATTER
from .._teams import Team
from . import _session, _tasks
from ._messages import Transfer
from ._parts import Part, checked, split, whole
from ._queues import HostQueue, StreamQueue, waits_of_at_most
from ._reductions import MOVE, Handling, reduction
from ._staging import release_workspaces
from ._tasks import Task
from ._work import HostWork, JointWork, StreamWork, Work

_SUM = dist.ReduceOp.SUM
_UNSET = timedelta()
Tensors = list[Tensor]


def _one(tensors: Any) -> Tensor:
    """PyTorch passes a list, for the several GPUs that a process once could have."""
    if type(tensors) is not list and isinstance(tensors, Tensor):  # the first is quicker
        return tensors
    if len(tensors) != 1:
        raise ValueError(f"slabshmem takes one tensor from each rank, not {len(tensors)}")
    return tensors[0]


def _one_list(lists: Any) -> Tensors:
    return list(lists if not lists or isinstance(lists[0], Tensor) else _one(lists))


def _reduction(opts: Any, like: Tensor, op: Any = _SUM) -> Handling:
    """Where a method takes options, a program may also pass just the operation, or the root."""
    return reduction(op if opts is None else getattr(opts, "reduceOp", opts), like.dtype)


class Group(dist.ProcessGroup):  # type: ignore[misc]
    # PyTorch asks a group for the backend of a device, and that for these. The group is both.
    supports_splitting = supports_coalescing = supports_shrinking = supports_time_estimate = False

    def __init__(
        self, store: Any, rank: int, size: int, timeout: timedelta, ranks: Sequence[int]
    ) -> None:
        super().__init__(rank, size)
        self._store, self._rank, self._size, self._is_default = store, rank, size, not ranks
        self._name = self._description = ""
        self._coalesced: list[Work] | None = None
        ranks = ranks or range(size)
        world = self if self._is_default else dist.group.WORLD
        self._session = _session.join(store, rank, ranks, world)
        pes = [self._session.pe_of[each] for each in ranks]
        self.peers = [self._session.team._pes.index(pe) for pe in pes]

        with waits_of_at_most(timeout.total_seconds()):
            self._teams = [Team(pes)]
            # Between nodes the host carries out the streams' collectives, beside its own.
            if self._session.gpu is not None and _state.running().spans_nodes:
                self._teams.append(Team(pes))
            self._context = self._session.mailboxes.new_context(self._teams[0])
        self._host = HostQueue(self._teams[0])
        self._session.queues.append(self._host)
        if self._session.gpu is not None:
            self._streams = StreamQueue(self._teams[-1], self._session.gpu)
        self.set_timeout(timeout)

    # What PyTorch asks about a group

    def getBackendName(self) -> str:
        return "slabshmem"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def get_group_store(self) -> Any:
        return self._store

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu"), torch.device("cuda")]

    def _get_backend(self, device: torch.device) -> "Group":
        return self

    get_backend = _get_backend

    def set_timeout(self, timeout: timedelta) -> None:
        self.timeout = timeout.total_seconds()
        if self._session.gpu is not None:
            _failures.set_stream_timeout(self._teams[-1], self.timeout)

    def shutdown(self) -> None:
        """Collective, unless the job has failed."""
        if not self._teams:
            return
        teams, self._teams = self._teams, []
        self._host.close()
        self._session.queues.remove(self._host)
        if self._session.gpu is not None:
            torch.cuda.synchronize(self._session.gpu)
            release_workspaces(teams[-1]._handle)
        with waits_of_at_most(self.timeout):
            with contextlib.suppress(_failures.JobError):
                for team in teams:
                    team.destroy()
            if self._is_default:
                self._session.end()

    def abort(self) -> None:
        _failures.abort("the program has aborted a process group")
        self.shutdown()

    # Running tasks

    def _require_usable(self, tensor: Tensor) -> None:
        if not self._teams:
            raise RuntimeError("slabshmem: the process group has been destroyed")
        gpu = self._session.gpu
        if tensor.is_cpu or (tensor.is_cuda and tensor.get_device() == gpu):
            return
        if gpu is None or not tensor.is_cuda:
            raise ValueError(
                f"slabshmem: rank {self._rank} has a tensor on {tensor.device}, which needs a "
                "build for that GPU, and such a GPU on every rank"
            )
        raise ValueError(
            f"slabshmem: rank {self._rank} has a tensor on {tensor.device}, but uses cuda:{gpu}; "
            "call torch.cuda.set_device before init_process_group"
        )

    def _timeout_of(self, opts: Any) -> float:
        own = getattr(opts, "timeout", _UNSET).total_seconds()
        return own if own > 0 else self.timeout

    def _noted(self, work: Work) -> Work:
        if self._coalesced is not None:
            self._coalesced.append(work)
        return work

    def _issue(self, task: Task, outputs: Tensors, inputs: Tensors, opts: Any) -> Work | None:
        """A synchronous call has no handle, as with NCCL."""
        like = (outputs or inputs)[0]
        self._require_usable(like)
        if getattr(opts, "asyncOp", True):
            if like.is_cuda:
                return self._noted(self._streams.start(task, outputs, inputs))
            return self._noted(self._host.start(task, self._timeout_of(opts), outputs, inputs))
        if like.is_cuda:
            self._streams.run(task)
        else:
            self._host.run(task, self._timeout_of(opts))
        return None

    def _start_coalescing(self, device: torch.device) -> None:
        self._coalesced = []

    def _end_coalescing(self, device: torch.device) -> Work:
        works, self._coalesced = self._coalesced or [], None
        return JointWork(works)

    def _root(self, opts: Any, root: int = 0) -> int:
        root = root if opts is None else getattr(opts, "rootRank", opts)
        if not 0 <= root < self._size:
            raise ValueError(f"the root is {root}; the group's ranks are 0 to {self._size - 1}")
        return root

    def _parts(self, tensors: Tensors, own: Tensor | None = None) -> list[Part]:
        if len(tensors) != self._size:
            raise ValueError(f"the list has {len(tensors)} tensors, for {self._size} ranks")
        if own is not None and own.numel() != (listed := tensors[self._rank].numel()):
            raise ValueError(
                f"this rank's tensor has {own.numel()} elements, and {listed} in the list"
            )
        return [whole(each) for each in tensors]

    # Collectives

    def broadcast(self, tensors: Any, opts: Any = None, *, root: int = 0) -> Work | None:
        tensor, root = _one(tensors), self._root(opts, root)
        gives = root == self._rank
        task = _tasks.in_place(BROADCAST, Handling(root), tensor, self._size, gives, not gives)
        return self._issue(task, [tensor], [], opts)

    def allreduce(self, tensors: Any, opts: Any = None, *, op: Any = _SUM) -> Work | None:
        tensor = _one(tensors)
        if tensor.layout is not torch.strided:
            return self._allreduce_sparse(tensor, op if opts is None else opts)
        task = _tasks.in_place(ALL_REDUCE, _reduction(opts, tensor, op), tensor, self._size)
        return self._issue(task, [tensor], [], opts)

    def _allreduce_sparse(self, tensor: Tensor, opts: Any) -> Work | None:
        if not tensor.is_sparse or getattr(opts, "reduceOp", opts) != _SUM:
            raise TypeError("slabshmem reduces a sparse tensor only in the COO layout, and by SUM")
        own = tensor.detach().coalesce()
        counts = torch.empty(self._size, dtype=torch.int64, device="cpu")
        self.all_gather_single(counts, counts.new_tensor([own._nnz()])).wait()
        joined = []
        for piece in own.indices().T, own.values():
            pieces = [piece.new_empty(count, *piece.shape[1:]) for count in counts.tolist()]
            self.allgather(pieces, piece).wait()
            joined.append(torch.cat(pieces))
        total = torch.sparse_coo_tensor(joined[0].T, joined[1], own.shape, check_invariants=False)
        with torch.no_grad():
            tensor.copy_(total.coalesce())
        return self._issue(_tasks.in_turn([]), [tensor], [], None)

    def allreduce_coalesced(self, tensors: Tensors, opts: Any = None) -> Work | None:
        tasks = [
            _tasks.in_place(ALL_REDUCE, _reduction(opts, each), each, self._size)
            for each in _on_one_device(tensors)
        ]
        return self._issue(_tasks.in_turn(tasks), tensors, [], opts)

    def reduce(
        self, tensors: Any, opts: Any = None, op: Any = _SUM, *, root: int = 0
    ) -> Work | None:
        tensor, is_root = _one(tensors), self._root(opts, root) == self._rank
        handling = reduction(getattr(opts, "reduceOp", op), tensor.dtype)
        task = _tasks.in_place(ALL_REDUCE, handling, tensor, self._size, gets=is_root)
        return self._issue(task, [tensor], [], opts)

    def _all_gather(self, outputs: Tensors, tensor: Tensor) -> Task:
        dests = self._parts(outputs, tensor)
        count = max(part.length for part in dests)
        return _tasks.through_buffer(ALL_GATHER, MOVE, dests, [whole(tensor)], count, self._size)

    def allgather(self, output_lists: Any, tensors: Any, opts: Any = None) -> Any:
        outputs, tensor = _one_list(output_lists), _one(tensors)
        return self._issue(self._all_gather(outputs, tensor), outputs, [tensor], opts)

    def allgather_coalesced(
        self, output_lists: list[Tensors], inputs: Tensors, opts: Any = None
    ) -> Work | None:
        """There is a list for each rank."""
        pairs = zip(zip(*output_lists, strict=True), _on_one_device(inputs), strict=True)
        task = _tasks.in_turn([self._all_gather(list(outputs), each) for outputs, each in pairs])
        return self._issue(task, list(itertools.chain(*output_lists)), inputs, opts)

    def all_gather_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Any:
        task = _tasks.in_equal_parts(ALL_GATHER, MOVE, output, input, self._size)
        return self._issue(task, [output], [input], opts)

    def all_gather_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Any = None
    ) -> Work | None:
        tasks = [
            _tasks.in_equal_parts(ALL_GATHER, MOVE, output, each, self._size)
            for output, each in zip(outputs, _on_one_device(inputs), strict=True)
        ]
        return self._issue(_tasks.in_turn(tasks), outputs, inputs, opts)

    def gather(self, output_lists: Any, tensors: Any, opts: Any = None) -> Work | None:
        tensor, is_root = _one(tensors), self._root(opts) == self._rank
        outputs = _one_list(output_lists) if is_root else []
        dests = _of_one_length(self._parts(outputs, tensor)) if is_root else []
        sources, count = [whole(tensor)], tensor.numel()
        task = _tasks.through_buffer(ALL_GATHER, MOVE, dests, sources, count, self._size)
        return self._issue(task, outputs, [tensor], opts)

    def gather_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work | None:
        is_root = self._root(opts) == self._rank
        if is_root and output.numel() != input.numel() * self._size:
            raise ValueError(f"the output has {output.numel()} elements, not {self._size} inputs")
        dests = split(checked(output), [input.numel()] * self._size) if is_root else []
        sources, count = [whole(input)], input.numel()
        task = _tasks.through_buffer(ALL_GATHER, MOVE, dests, sources, count, self._size)
        return self._issue(task, [output] if is_root else [], [input], opts)

    def scatter(self, tensors: Any, input_lists: Any, opts: Any = None) -> Work | None:
        """It is an all-to-all in which only the root's parts count."""
        tensor, root = _one(tensors), self._root(opts)
        inputs = _one_list(input_lists) if root == self._rank else []
        sources = _of_one_length(self._parts(inputs, tensor)) if root == self._rank else []
        dests = [*[Part(tensor, 0, 0)] * root, whole(tensor)]
        task = _tasks.through_buffer(ALL_TO_ALL, MOVE, dests, sources, tensor.numel(), self._size)
        return self._issue(task, [tensor], inputs, opts)

    def reduce_scatter(self, tensors: Any, input_lists: Any, opts: Any = None) -> Work | None:
        tensor, inputs = _one(tensors), _one_list(input_lists)
        sources, handling = self._parts(inputs, tensor), _reduction(opts, tensor)
        count = max(part.length for part in sources)
        task = _tasks.through_buffer(
            REDUCE_SCATTER, handling, [whole(tensor)], sources, count, self._size
        )
        return self._issue(task, [tensor], inputs, opts)

    def _reduce_scatter(self, output: Tensor, input: Tensor, opts: Any) -> Task:
        handling = _reduction(opts, input)
        return _tasks.in_equal_parts(REDUCE_SCATTER, handling, output, input, self._size)

    def reduce_scatter_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work | None:
        return self._issue(self._reduce_scatter(output, input, opts), [output], [input], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Any = None
    ) -> Work | None:
        pairs = zip(outputs, _on_one_device(inputs), strict=True)
        task = _tasks.in_turn([self._reduce_scatter(output, each, opts) for output, each in pairs])
        return self._issue(task, outputs, inputs, opts)

    def _uneven(self, dests: list[Part], sources: list[Part], opts: Any) -> Task:
        """The ranks first tell each other their sizes, always on the host."""
        tasks = []

        def agree(team: int, _stream: int) -> None:
            count = _tasks.longest_part(dests, sources, self._rank, team)
            tasks.append(_tasks.through_buffer(ALL_TO_ALL, MOVE, dests, sources, count, self._size))

        _tasks.require_all_alike(dests + sources)
        self._require_usable(sources[0].tensor)
        if sources[0].tensor.is_cuda:
            self._host.run(agree, self._timeout_of(opts))
            return tasks[0]
        return _tasks.in_turn([agree, lambda team, stream: tasks[0](team, stream)])

    def _split_rows(self, tensor: Tensor, rows: Sequence[int]) -> list[Part]:
        total = tensor.shape[0] if tensor.dim() else 1
        rows = rows or [total // self._size] * self._size
        if len(rows) != self._size or sum(rows) != total or min(rows) < 0:
            raise ValueError(f"the split {rows} does not fit {total} rows and {self._size} ranks")
        return split(checked(tensor), [each * tensor.shape[1:].numel() for each in rows])

    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_split_sizes: Sequence[int],
        input_split_sizes: Sequence[int],
        opts: Any = None,
    ) -> Work | None:
        if output_split_sizes or input_split_sizes:
            dests = self._split_rows(output, output_split_sizes)
            task = self._uneven(dests, self._split_rows(input, input_split_sizes), opts)
        else:
            task = _tasks.in_equal_parts(ALL_TO_ALL, MOVE, output, input, self._size)
        return self._issue(task, [output], [input], opts)

    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Any = None) -> Work | None:
        task = self._uneven(self._parts(outputs), self._parts(inputs), opts)
        return self._issue(task, outputs, inputs, opts)

    # PyTorch's names up to 2.12.
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    gather_into_tensor = gather_single
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single

    def barrier(self, opts: Any = None) -> Work | None:
        """It first waits for the current stream and the group's own, as NCCL's does."""
        self._require_usable(_ON_CPU)
        events = []
        if (gpu := self._session.gpu) is not None:
            streams = torch.cuda.current_stream(gpu), self._streams.stream
            events = [stream.record_event() for stream in streams if stream is not None]

        def task(team: int, _stream: int) -> None:
            for event in events:
                event.synchronize()
            _core.shmemi_highest(b"barrier", team, 0)

        if getattr(opts, "asyncOp", True):
            return self._noted(self._host.start(task, self._timeout_of(opts), [], []))
        self._host.run(task, self._timeout_of(opts))
        return None

    # Send and receive

    def _transfer(self, tensors: Any, rank: int | None, tag: int, is_send: bool) -> Work:
        tensor = _one(tensors)
        self._require_usable(tensor)
        if rank is not None and not 0 <= rank < self._size:
            raise ValueError(f"the peer is {rank}; the group's ranks are 0 to {self._size - 1}")
        if tensor.is_cuda and torch.cuda.is_current_stream_capturing():
            raise RuntimeError("slabshmem: a graph can capture collectives, but no send or receive")
        peer = None if rank is None else self.peers[rank]
        transfer = Transfer(tensor, peer, (self._context, tag), is_send, self)
        return self._noted(self._session.mailboxes.start(transfer))

    def send(self, tensors: Any, dstRank: int, tag: int = 0) -> Work:
        return self._transfer(tensors, dstRank, tag, is_send=True)

    def recv(self, tensors: Any, srcRank: int, tag: int = 0) -> Work:
        return self._transfer(tensors, srcRank, tag, is_send=False)

    def recv_anysource(self, tensors: Any, tag: int = 0) -> Work:
        return self._transfer(tensors, None, tag, is_send=False)

    recvAnysource = recv_anysource


_ON_CPU = torch.empty(0, device="cpu")


def _on_one_device(tensors: Tensors) -> Tensors:
    if len(devices := {each.device for each in tensors}) != 1:
        raise ValueError(f"a coalesced call needs tensors on one device, not on {len(devices)}")
    return tensors


def _of_one_length(parts: list[Part]) -> list[Part]:
    if len(lengths := {part.length for part in parts}) > 1:
        raise ValueError(f"the list's tensors have different sizes: {sorted(lengths)}")
    return parts


def _all_gather_out(input: Tensor, _size: int, name: str, *, out: Tensor) -> Tensor:
    c10d = torch._C._distributed_c10d
    c10d._register_work(out, c10d._resolve_process_group(name)._allgather_base(out, input))
    return out


# Before 2.14, C++ cannot reach a Python group's _allgather_base, which this operator of compiled
# programs calls. From Python it reaches that of any backend.
if torch.__version__ < "2.14":
    _library = torch.library.Library("_c10d_functional", "IMPL")
    for _key in "CPU", "CUDA":
        _library.impl("all_gather_into_tensor_out", _all_gather_out, _key)

# After a graph break, Dynamo would try to compile these methods.
_SKIP = eval_frame._FrameExecStrategy(eval_frame._FrameAction.SKIP, eval_frame._FrameAction.SKIP)
for _class in Group, Work, HostWork, StreamWork, JointWork:
    for _method in vars(_class).values():
        if isinstance(_method, types.FunctionType):
            eval_frame.set_code_exec_strategy(_method.__code__, _SKIP)
