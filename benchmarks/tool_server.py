"""The start-up of `scaffoldc mcp` and each of its calls, through the official client, beside the commands.

python -m benchmarks.tool_server [--calls N]
"""

import argparse
import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters
from PIL import Image, ImageOps

COFFEE = Path(__file__).parents[1] / "examples/coffee.jpg"
SIZE = 1280, 800
_EMPTY_SERVER = "from mcp.server.mcpserver import MCPServer; MCPServer('empty').run()"
_CALLS = {"mark": {}, "zoom": {"text": "28"}, "locate": {"text": "28"}}


def _client(*words: str) -> Client:
    return Client(StdioServerParameters(command=sys.executable, args=list(words)))


async def start_up(*words: str) -> float:
    """Milliseconds until the client has the list of tools."""
    start = time.perf_counter()
    async with _client(*words) as client:
        await client.list_tools()
        return (time.perf_counter() - start) * 1000


async def call(client: Client, tool: str, photo: Path) -> float:
    start = time.perf_counter()
    result = await client.call_tool(tool, {"image": str(photo), "spec": "mark_grid", **_CALLS[tool]})
    assert not result.is_error, result
    return (time.perf_counter() - start) * 1000


def command(*words: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "scaffoldlang", *words], check=True, capture_output=True)
    return (time.perf_counter() - start) * 1000


def _print(name: str, times: list[float]) -> None:
    print(f"{name:34} median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


async def measure(folder: Path, calls: int) -> None:
    photo, server = folder / "photo.jpg", ("-m", "scaffoldlang", "mcp", str(folder))
    ImageOps.fit(Image.open(COFFEE), SIZE).save(photo, quality=92)
    starts = [(await start_up(*server), await start_up("-c", _EMPTY_SERVER)) for _ in range(5)]
    _print("start-up", [ours for ours, _ in starts])
    _print("start-up of the SDK with no tools", [empty for _, empty in starts])
    async with _client(*server) as client:
        for tool in _CALLS:
            _print(tool, [await call(client, tool, photo) for _ in range(calls)])
    _print("scaffoldc render", [command("mark_grid", photo, "-o", f"{folder}/out/") for _ in range(5)])
    _print("scaffoldc locate", [command("locate", "mark_grid", photo, "28") for _ in range(5)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=30)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), parser.parse_args().calls))


if __name__ == "__main__":
    main()
