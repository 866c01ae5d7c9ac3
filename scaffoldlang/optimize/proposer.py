"""Asking a model for new specs, from what the leaders of a race got wrong."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.client import Client
from scaffoldlang.compiler.reference import reference
from scaffoldlang.compiler.spec import Spec, parse
from scaffoldlang.core.errors import ScaffoldError, SpecError
from scaffoldlang.core.message import Message, Reply, Request
from scaffoldlang.core.wording import counted
from scaffoldlang.optimize.screening import Drop, too_costly
from scaffoldlang.reading.thinking import without_thinking
from scaffoldlang.runs.evaluator import Outcome

TIMES = 0.3, 0.55
"""The proposer is asked once when each of these shares of the race's calls is spent."""
LEADERS_SHOWN = 3
_FAILURES_SHOWN = 6
_SPECS_WANTED = 4
_MOST_CHARACTERS = 400
_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)

_BRIEF = """\
You write scaffolds for a vision-language model: marks that are drawn on a picture, and the words that \
go with the question. A scaffold is a short text in the language below. Blocks hold `key: value` entries, \
and texts are Jinja templates that may read `question` and `guide`:

```scaf
rows {{ count: 4, labels: letters }}
prompt {{ user: "{{{{ guide }}}} Go through the rows in order. {{{{ question }}}}" }}
```

{reference}"""
_REQUEST = """\
These scaffolds lead on a data set. Under each are some questions that the model got wrong with it, as JSON.

{leaders}
{tried}
Work out what goes wrong, and write {count} new scaffolds that might do better on other questions of this \
kind. Give each whole, in a ```scaf block of its own, with one value for each key. Each may take at most \
{calls} for a question. Leave the type of the answer as it is."""


class Leader(NamedTuple):
    spec: Spec
    outcomes: Sequence[Outcome]
    """Of this spec alone, on items of the race."""


class Proposer:
    """`client` is the model that proposes. It is sent only text. Its specs may make `most_calls` calls."""

    def __init__(self, client: Client, seed: int, most_calls: int) -> None:
        self._client, self._seed, self.most_calls = client, seed, most_calls

    def ask(self, leaders: Sequence[Leader], earlier: Sequence[str], repeat: int) -> str:
        """Its reply. `earlier` tells what became of its specs. Raises ScaffoldError if the call fails."""
        text = _REQUEST.format(
            leaders="\n".join(map(_described, leaders)),
            tried="\n".join(["Your earlier scaffolds:", *earlier, ""]) if earlier else "",
            count=_SPECS_WANTED,
            calls=counted(self.most_calls, "call"),
        )
        messages = Message("system", (_BRIEF.format(reference=reference()),)), Message("user", (text,))

        async def complete() -> Reply:
            async with self._client:
                return await self._client.complete(Request(messages, repeat, self._seed))

        if (reply := run_blocking(complete())).status == "failed":
            raise ScaffoldError(
                f"the search stopped, since the call to the proposer failed: {reply.detail}; the same command"
                " goes on"
            )
        return reply.text


def proposed(reply: str, time: int, most_calls: int) -> Iterator[Spec | Drop]:
    """The specs in the proposer's reply number `time`. They are a stranger's, and so can open no file."""
    pieces = _FENCE.split(without_thinking(reply))
    if not (blocks := pieces[1:-1:2][:_SPECS_WANTED]):
        yield Drop(f"proposal {time}", "invalid", "the reply holds no whole ```scaf block")
    for at, block in enumerate(blocks):
        name = f"proposal {time}{chr(ord('a') + at)}"
        try:
            spec = parse(block.partition("\n")[2])
            spec.limit_variants(1, "a proposal is one scaffold")
            calls = spec.most_calls
        except SpecError as error:
            yield Drop(name, "invalid", error.diagnostics[0].message)
        else:
            yield too_costly(name, calls, most_calls) or parse(str(spec.variant_at(0))).named(name)


def _described(leader: Leader) -> str:
    wrong = [each for each in leader.outcomes if each.scores[0] < 1]
    lines = [f"```scaf\n{leader.spec}```", f"Wrong on {len(wrong)} of {len(leader.outcomes)}."]
    for outcome in wrong[:_FAILURES_SHOWN]:
        item, response = outcome.item, outcome.graded[0][0].response
        shown = {
            "question": item.question,
            "choices": item.choices,
            "right": item.truth,
            "reply": response.said or response.status,
        }
        cut = {key: str(value)[:_MOST_CHARACTERS] for key, value in shown.items() if value is not None}
        lines.append(json.dumps(cut, ensure_ascii=False))
    return "\n".join([*lines, ""])
