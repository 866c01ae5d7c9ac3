"""Works through the waiting calls in batches that fit in memory."""

import math
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import torch
from jinja2 import TemplateError

from scaffoldlang.backends.hf import fast, hardware
from scaffoldlang.backends.hf.batch import state_shape
from scaffoldlang.backends.hf.calls import Call
from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.backends.hf.fast import BatchRow
from scaffoldlang.backends.hf.generation import Generator
from scaffoldlang.backends.hf.inputs import ModelInputs
from scaffoldlang.backends.hf.prefixes import PrefixTree
from scaffoldlang.backends.hf.prompts import Prompts
from scaffoldlang.core.message import Reply

T = TypeVar("T")
_GB = 10**9
_TOO_LARGE = Reply("", "failed", "out of memory, even alone; use smaller or fewer pictures")


class Engine:
    """Belongs to one thread."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._model = checkpoint, checkpoint.model
        self._inputs, self._generator = ModelInputs(checkpoint), Generator(checkpoint)
        self.is_fast = fast.has_fast_path(checkpoint)
        free, on_cpu = hardware.free_memory(checkpoint.device), checkpoint.device.type == "cpu"
        cache_gb = checkpoint.settings.cache_gb
        cache = min(free // 4, (1 if on_cpu else 4) * _GB) if cache_gb is None else int(cache_gb * _GB)
        self.prompts = Prompts(checkpoint, self._inputs, cache // 4)
        self.tree = PrefixTree(cache - cache // 4)
        # Where the main memory runs out, the system kills the process instead of raising an error.
        self._batch_bytes = min(free // 4, 2 * _GB) if on_cpu else free // 4
        # No reply leaves before all pictures of its batch are encoded, and a CPU is slow at that.
        self._new_picture_tokens = 4096 if on_cpu else 65536

    def step(self, waiting: deque[Call]) -> None:
        """Takes at least one call off the queue, and settles all that it takes."""
        taken: list[Call] = []
        try:
            with torch.inference_mode():
                if self.is_fast:
                    self._run(self._gather(waiting, taken))
                else:
                    taken.append(waiting.popleft())
                    self._run_plain(taken[0])
        except Exception as error:  # noqa: BLE001 - raised again in each caller
            for call in taken:
                call.settle(error)
        finally:
            self.prompts.trim()
            self.tree.trim()

    def _run_plain(self, call: Call) -> None:
        request = call.request
        if reply := self._alone(
            call, lambda: self._generator.generate(request, self._inputs.tensors(request))
        ):
            call.settle(reply)

    def _gather(self, waiting: deque[Call], taken: list[Call]) -> list[BatchRow]:
        """Calls that arrive while pictures are being encoded still join the batch."""
        rows: list[BatchRow] = []
        enough = self.prompts.encoded_tokens + self._new_picture_tokens
        while waiting and len(rows) < self._checkpoint.settings.batch_size:
            taken.append(waiting.popleft())
            if row := self._prepare(taken[-1]):
                rows.append(row)
            if self.prompts.encoded_tokens >= enough or (rows and self._bytes(rows) >= self._batch_bytes):
                break
        return rows

    def _prepare(self, call: Call) -> BatchRow | None:
        def prepare() -> BatchRow:
            prompt = self.prompts.build(call.request)
            limit = self._generator.limit(len(prompt.ids))
            return BatchRow(call, prompt, limit, self._generator.processors(prompt.ids))

        return self._alone(call, prepare)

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
            row.read, row.tokens = 0, []
        fast.prefill(self._model, self.tree, rows)
        sample = self._checkpoint.generation["do_sample"]
        for row in fast.decode(self._model, self.tree, rows, self._generator.ends, sample):
            length = len(row.prompt.ids)
            row.call.settle(self._generator.reply(row.tokens, length, cached=length - 1 - row.read))

    def _bytes(self, rows: list[BatchRow]) -> int:
        """The keys and values of a batch whose replies are of a usual length."""
        tokens = max(len(row.prompt.ids) + min(row.limit, 256) for row in rows)
        return len(rows) * tokens * 2 * math.prod(state_shape(self._model)) * self._checkpoint.dtype.itemsize

    def _alone(self, call: Call, work: Callable[[], T]) -> T | None:
        """Does work for one call. What is wrong with that call alone ends as its `failed` reply."""
        if call.done():
            return None
        try:
            if results := self._fits(work) or self._fits(work):  # the second time, the caches are empty
                return results[0]
            call.settle(_TOO_LARGE)
        except (TemplateError, TypeError, ValueError) as error:
            call.settle(Reply("", "failed", hardware.first_line(error)))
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
