"""How fast `run` goes, with `scaffold` on distinct 640x480 JPEGs and a server on loopback.

    python -m benchmarks.run_rate PHOTOS latency                    0.5 s a reply, 32 connections
    python -m benchmarks.run_rate PHOTOS rate --inspect PYTHON      no latency, beside Inspect AI
    python -m benchmarks.run_rate PHOTOS scale                      time and memory at ten times the items
    python -m benchmarks.run_rate PHOTOS local                      an hf: model, beside a plain loop

Times are of whole processes, from start-up to the written report, with an empty call cache. The server runs
on the same cores. PYTHON is an interpreter that has inspect-ai, openai and Pillow.
"""

import argparse
import asyncio
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import Process
from pathlib import Path

from PIL import Image, ImageOps

from scaffoldlang.cli.inputs import find_images

CONNECTIONS = 32
THROUGH_PYTHON = """
import sys, scaffoldlang as sl
data, url, out = sys.argv[1:]
sl.run(["scaffold"], data=data, model=sl.model("openai:mock", base_url=url), out=out, concurrency=32)
"""


def make_data(photos: Sequence[Path], folder: Path, count: int) -> Path:
    """In another process, since the peak memory of this one counts towards that of its children."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(write_data, photos, folder, count).result()


def write_data(photos: Sequence[Path], folder: Path, count: int) -> Path:
    """Each picture is another crop of a photo."""
    sources = [ImageOps.fit(Image.open(photo).convert("RGB"), (800, 600)) for photo in photos[:50]]
    corners = random.Random(0).sample([(x, y) for x in range(160) for y in range(120)], count)
    rows = []
    for index, (x, y) in enumerate(corners):
        if not (path := folder / f"{index}.jpg").exists():
            sources[index % len(sources)].crop((x, y, x + 640, y + 480)).save(path, quality=90)
        rows.append({"image": path.name, "question": "Is there a cup?", "answer": ("yes", "no")[index % 2]})
    (data := folder / f"{count}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return data


def serve(listener: socket.socket, latency: float) -> None:
    from aiohttp import web

    choice = {"index": 0, "message": {"role": "assistant", "content": "[[yes]]"}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 900, "completion_tokens": 3, "total_tokens": 903}
    reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "mock", "choices": [choice]}

    async def complete(request: web.Request) -> web.Response:
        async for _ in request.content.iter_any():
            pass
        await asyncio.sleep(latency)
        return web.json_response({**reply, "usage": usage})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(app, sock=listener, print=None, access_log=None)


@contextmanager
def server(latency: float) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        process = Process(target=serve, args=(listener, latency))
        process.start()
        try:
            time.sleep(1)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            process.kill()
            process.join()


def timed(name: str, count: int, *words: object) -> tuple[float, int]:
    """Runs a command whose last argument is a new folder. Gives its seconds and its peak memory in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = {**os.environ, "SCAFFOLDLANG_CACHE": f"{scratch}/cache"}
        start = time.perf_counter()
        command = [*map(str, words), f"{scratch}/out"]
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds, memory = time.perf_counter() - start, usage.ru_maxrss // 1024
        if process.returncode or json.loads(Path(scratch, "out/results.json").read_text())["n"] != count:
            raise SystemExit(f"failed: {command}")
    busy = usage.ru_utime + usage.ru_stime
    print(
        f"{name:14} {count:6} items {seconds:7.2f} s {count / seconds:7.1f} items/s"
        f" {memory:5} MB {busy:7.2f} s of CPU"
    )
    return seconds, memory


def command_line(data: Path, count: int, url: str) -> tuple[float, int]:
    model = "-m", "openai:mock", "--base-url", url, "--concurrency", CONNECTIONS
    return timed(
        "scaffoldc run",
        count,
        sys.executable,
        "-m",
        "scaffoldlang",
        "run",
        "scaffold",
        "--data",
        data,
        *model,
        "-o",
    )


def python(data: Path, count: int, url: str) -> tuple[float, int]:
    return timed("sl.run", count, sys.executable, "-c", THROUGH_PYTHON, data, url)


def local(photos: Sequence[Path], model: str) -> None:
    """Six questions a photo, in a shuffled order. Loading the weights is not timed."""
    import scaffoldlang as sl
    from benchmarks.local import THINGS, compile_requests, contenders
    from scaffoldlang.backends.hf.backend import HFBackend

    backend = HFBackend(model, do_image_splitting=False, max_new_tokens=16)
    runs = contenders(backend, batch_size=1)
    for name in ("hf:", "plain loop"):
        runs[name](compile_requests("questions", "plain", photos[-1:], backend)[:1])
    photos = photos[:4]
    rows = [
        {"image": photo, "question": f"Is there a {thing} in the image?", "answer": "yes"}
        for photo in photos
        for thing in THINGS
    ]
    random.Random(0).shuffle(rows)

    def plain_loop(some: Sequence[Path]) -> float:
        start = time.perf_counter()
        runs["plain loop"](compile_requests("questions", "scaffold", some, backend))
        return time.perf_counter() - start

    theirs = plain_loop(photos[:2])  # on both sides of ours, which cancels a drift
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        sl.run(["scaffold"], data=rows, model=backend, out=out, cache=False)
        ours = time.perf_counter() - start
    theirs += plain_loop(photos[2:])
    print(f"{len(rows)} requests: plain loop {theirs:.1f} s, sl.run {ours:.1f} s, {theirs / ours:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", metavar="PHOTOS")
    parser.add_argument("part", choices=("latency", "rate", "scale", "local"))
    parser.add_argument("--inspect", metavar="PYTHON")
    parser.add_argument("--items", type=int, default=1280)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    args = parser.parse_args()
    photos, count = sorted(find_images([args.photos])), args.items
    if args.part == "local":
        local(photos, args.model)
        return
    with tempfile.TemporaryDirectory() as folder, server(0.5 if args.part == "latency" else 0) as url:
        data = make_data(photos, Path(folder), count)
        if args.part == "scale":
            more = make_data(photos, Path(folder), 10 * count)
            small, large = command_line(data, count, url), command_line(more, 10 * count, url)
            print(f"{large[0] / small[0]:.1f}x the time, {large[1] / small[1]:.2f}x the memory")
            return
        seconds = [command_line(data, count, url)[0]]
        if args.part == "rate" and args.inspect:
            script = Path(__file__).with_name("inspect_loop.py")
            theirs = timed("Inspect AI", count, args.inspect, script, data, url)[0]
        seconds.append(python(data, count, url)[0])
        if args.part == "latency":
            print("of the possible rate:", *(f"{count * 0.5 / CONNECTIONS / each:.1%}" for each in seconds))
        elif args.inspect:
            print("times the rate of Inspect AI:", *(f"{theirs / each:.2f}" for each in seconds))


if __name__ == "__main__":
    main()
