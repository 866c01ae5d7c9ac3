"""Feeds each target until its time is up. Exits with 1 on a traceback, a hang or a jump in memory."""

import argparse
import resource
import signal
import sys
import time
import traceback
from itertools import count
from random import Random
from typing import Any

from tqdm import tqdm

from fuzz.target import Target
from fuzz.targets import TARGETS

MAX_SECONDS = 20
"""Of processor time for one input."""
MAX_GROWTH = 300 * 2**20
"""Bytes by which one input may raise the peak of memory."""


class Overrun(BaseException):
    """Not an Exception, so that no parser can report it as bad input."""


def _interrupt(*_: object) -> None:
    raise Overrun("took too long")


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class Session:
    def __init__(self, target: Target) -> None:
        self.target, self.inputs = target, 0
        self.faults: set[object] = set()

    def feed(self, rng: Random) -> None:
        """One input; at times stretched too, mostly for only as long as its time grows faster than it."""
        setting, text = self.target.case(rng)
        if self._timed(setting, text) is None or rng.random() > 0.1:
            return
        all_the_way, before = rng.random() < 0.01, 0.0
        for longer in self.target.stretched(rng, text):
            # In linear time, four times the text takes four times as long; in quadratic time, sixteen.
            seconds = self._timed(setting, longer, min(MAX_SECONDS, 1 + 10 * before))
            if seconds is None or (before and seconds < 6 * before and not all_the_way):
                return
            before = seconds

    def _timed(self, setting: Any, text: str, limit: float = MAX_SECONDS) -> float | None:
        """None if it fails. Each place in the code is reported once."""
        self.inputs += 1
        start, peak = time.process_time(), _peak()
        try:
            signal.setitimer(signal.ITIMER_PROF, limit)
            try:
                self.target.check(setting, text)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            if _peak() - peak > MAX_GROWTH:
                raise Overrun(f"took {_peak() - peak:,} more bytes")
        except (Exception, Overrun) as error:  # noqa: BLE001
            frames = traceback.extract_tb(error.__traceback__)[-3:]
            if (place := tuple((frame.filename, frame.lineno) for frame in frames)) not in self.faults:
                self.faults.add(place)
                shown = ascii(text) if len(text) < 600 else f"{text[:300]!a} ... {text[-300:]!a}"
                trace = "".join(traceback.format_exception(error, limit=-4, chain=False))[:2000]
                tqdm.write(f"\n{setting!a}, {len(text):,} characters: {shown}\n{trace}")
            return None
        return time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", metavar="TARGET", nargs="*", help=f"{', '.join(TARGETS)} (default: all)")
    parser.add_argument("--seconds", type=float, default=60, help="of processor time for each (default 60)")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="repeats the cases of a run")
    args = parser.parse_args()
    if unknown := set(args.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    signal.signal(signal.SIGPROF, _interrupt)
    faults = 0
    for name in args.targets or TARGETS:
        session, start = Session(TARGETS[name]), time.process_time()
        with tqdm(desc=name, unit=" cases", leave=False, disable=None) as bar:
            for case in count():
                session.feed(Random(f"{args.seed}/{case}"))
                bar.update()
                if time.process_time() - start > args.seconds:
                    break
        print(f"{name}: {session.inputs:,} inputs from seed {args.seed}, {len(session.faults)} faults")
        faults += len(session.faults)
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
