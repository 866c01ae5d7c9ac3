"""Works through the waiting calls in batches that fit in memory."""

import logging
import math
from collections import deque
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import torch
import transformers
from jinja2 import TemplateError

from scaffoldlang.backends.hf import fast, hardware
from scaffoldlang.backends.hf.batch import state_shape
from scaffoldlang.backends.hf.calls import PendingCall
from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.backends.hf.fast import BatchRow
from scaffoldlang.backends.hf.generation import Generator
from scaffoldlang.backends.hf.inputs import ModelInputs
from scaffoldlang.backends.hf.prefixes import PrefixTree
from scaffoldlang.backends.hf.prompts import Prompts
from scaffoldlang.backends.hf.selfcheck import fast_path_fault
from scaffoldlang.core.message import Reply

T = TypeVar("T")
_GB = 10**9
_TOO_LARGE = Reply("", "failed", "out of memory, even alone; use smaller or fewer pictures")

_log = logging.getLogger(__name__)


class Engine:
    """Belongs to one thread."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._model = checkpoint, checkpoint.model
        self._inputs, self._generator = ModelInputs(checkpoint), Generator(checkpoint)
        self._call_settings: Mapping[str, Any] = {}
        """What `_generator` follows besides the checkpoint's settings."""
        free, on_cpu = hardware.free_memory(checkpoint.device), checkpoint.device.type == "cpu"
        cache_gb = checkpoint.settings.cache_gb
        cache = min(free // 4, (1 if on_cpu else 4) * _GB) if cache_gb is None else int(cache_gb * _GB)
        self.prompts = Prompts(checkpoint, self._inputs, cache // 4)
        self.tree = PrefixTree(cache - cache // 4)
        # Where the main memory runs out, the system kills the process instead of raising an error.
        self._batch_bytes = min(free // 4, 2 * _GB) if on_cpu else free // 4
        # No reply leaves before all pictures of its batch are encoded, and a CPU is slow at that.
        self._new_picture_tokens = 4096 if on_cpu else 65536

    @property
    def is_fast(self) -> bool:
        """Whether calls with the settings in hand take the fast path."""
        return fast.follows(self._generator.generation, self._generator.seed) and self._fast_path_works

    @cached_property
    def _fast_path_works(self) -> bool:
        if not fast.knows_model(self._checkpoint):
            return False
        if fault := fast_path_fault(self._checkpoint):
            _log.warning(
                "%s takes the slower plain path: with transformers %s, the fast one fails its check (%s)",
                self._checkpoint.name,
                transformers.__version__,
                fault,
            )
        return not fault

    def step(self, waiting: deque[PendingCall]) -> None:
        """Takes at least one call off the queue, and settles all that it takes."""
        taken = [waiting.popleft()]
        try:
            if (settings := _settings_of(taken[0])) != self._call_settings:
                self._generator, self._call_settings = Generator(self._checkpoint, settings), settings
            with torch.inference_mode():
                if self.is_fast:
                    self._run(self._gather(waiting, taken))
                else:
                    self._run_plain(taken[0])
        except Exception as error:  # noqa: BLE001 - raised again in each caller
            for call in taken:
                call.settle(error)
        finally:
            self.prompts.trim()
            self.tree.trim()

    def _run_plain(self, call: PendingCall) -> None:
        def prepare() -> Any:
            tensors = self._inputs.tensors(call.request)
            self._generator.limit(tensors["input_ids"].shape[1])
            return tensors

        tensors = self._alone(call, prepare, reads_request=True)
        if tensors and (reply := self._alone(call, lambda: self._generator.generate(call.request, tensors))):
            call.settle(reply)

    def _gather(self, waiting: deque[PendingCall], taken: list[PendingCall]) -> list[BatchRow]:
        """The call that is taken, and waiting ones with the same settings.

        Calls that arrive while pictures are being encoded still join the batch.
        """
        rows: list[BatchRow] = []
        enough = self.prompts.encoded_tokens + self._new_picture_tokens
        while True:
            if row := self._prepare(taken[-1]):
                rows.append(row)
            full = len(rows) == self._checkpoint.settings.batch_size or self.prompts.encoded_tokens >= enough
            if full or (rows and self._bytes(rows) >= self._batch_bytes):
                return rows
            # By index, since other threads add to the end of the queue.
            alike = (i for i in range(len(waiting)) if _settings_of(waiting[i]) == self._call_settings)
            if (index := next(alike, None)) is None:
                return rows
            taken.append(waiting[index])
            del waiting[index]

    def _prepare(self, call: PendingCall) -> BatchRow | None:
        def prepare() -> BatchRow:
            prompt = self.prompts.build(call.request)
            limit = self._generator.limit(len(prompt.ids))
            if call.request.scores_only:
                return BatchRow(call, prompt, 1, None)
            return BatchRow(call, prompt, limit, self._generator.processors(prompt.ids))

        return self._alone(call, prepare, reads_request=True)

    def _run(self, rows: list[BatchRow]) -> None:
        while rows := [row for row in rows if not row.call.done()]:
            batch = rows[:1]
            while len(batch) < len(rows) and self._bytes(rows[: len(batch) + 1]) <= self._batch_bytes:
                batch = rows[: len(batch) + 1]
            if len(batch) == 1:
                self._alone(batch[0].call, lambda: self._generate(batch))  # noqa: B023
            elif not self._fits(lambda: self._generate(batch)):  # noqa: B023
                self._batch_bytes = self._bytes(batch) // 2
            self.tree.trim()

    def _generate(self, rows: list[BatchRow]) -> None:
        for row in rows:
            row.read, row.tokens, row.noted = 0, [], []
        fast.prefill(self._model, self.tree, rows)
        generator, sample = self._generator, self._generator.generation["do_sample"]
        for row in fast.decode(self._model, self.tree, rows, generator.ends, sample, generator.vocabulary):
            length = len(row.prompt.ids)
            reply = generator.reply(row.tokens, length, cached=length - 1 - row.read)
            row.call.settle(generator.with_probabilities(reply, row.call.request, row.tokens, row.noted))

    def _bytes(self, rows: list[BatchRow]) -> int:
        """The keys and values of a batch whose replies are of a usual length."""
        tokens = max(len(row.prompt.ids) + min(row.limit, 256) for row in rows)
        return len(rows) * tokens * 2 * math.prod(state_shape(self._model)) * self._checkpoint.dtype.itemsize

    def _alone(self, call: PendingCall, work: Callable[[], T], reads_request: bool = False) -> T | None:
        """Does work for one call. What is wrong with that call alone ends as its `failed` reply.

        The request is to blame if it does not fit in memory, or if work that `reads_request` refuses it.
        """
        if call.done():
            return None
        try:
            if results := self._fits(work) or self._fits(work):  # the second time, the caches are empty
                return results[0]
            call.settle(_TOO_LARGE)
        except (TemplateError, TypeError, ValueError) as error:
            call.settle(Reply("", "failed", hardware.first_line(error), transient=not reads_request))
        return None

    def _fits(self, work: Callable[[], T]) -> list[T]:
        """The result in a list, or else an empty list after freeing all the memory that can be freed."""
        try:
            return [work()]
        except (MemoryError, RuntimeError) as error:
            if not hardware.is_out_of_memory(error):
                raise
        # Only here is the traceback gone, and with it the tensors that its frames held.
        self.prompts.trim(0)
        self.tree.trim(0)
        hardware.release_memory(self._checkpoint.device)
        return []


def _settings_of(call: PendingCall) -> dict[str, Any]:
    return dict(call.request.settings)
