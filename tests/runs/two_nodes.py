"""Tests on a Ray cluster of two nodes. `test_ray.py` runs them, in namespaces of their own."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from ray.cluster_utils import Cluster

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from tests.backends.server import Server, error, say
from tests.optimize.models import SPACE, Model, items
from tests.runs.studies import figures, lines_of, rows_of, saved
from tests.support import CAT, COFFEE

KEY = "sk-only-the-server-may-see-this"


@pytest.fixture(scope="module")
def cluster():
    routes = Path("/proc/net/route").read_text()
    assert len(routes.splitlines()) <= 1 and os.environ["RAY_USAGE_STATS_ENABLED"] == "0", "run test_ray.py"
    # Ray counts GPUs and hands them out without touching one.
    node = {"num_cpus": 1, "num_gpus": 1, "object_store_memory": 100_000_000, "include_dashboard": False}
    made = Cluster(initialize_head=True, head_node_args=node, shutdown_at_exit=False)
    made.second = made.add_node(**node)
    yield made
    made.shutdown()


def by_content(messages):
    """Any other pixel or word gives another reply."""
    digest = hashlib.sha256(json.dumps(messages).encode()).hexdigest()
    return f"{digest} [[{'yes' if digest < '8' else 'no'}]]"


class Noted:
    """Writes down who made each call. The worker that makes the call numbered `dies_at` is killed."""

    def __init__(self, folder, reply=by_content, dies_at=None, seconds=0.02):
        self.folder, self.reply, self.dies_at, self.seconds = folder, reply, dies_at, seconds
        folder.mkdir()
        (folder / "calls").touch()

    def __call__(self, messages):
        with (self.folder / "calls").open("a") as calls:
            print(json.dumps([os.getpid(), os.getppid(), os.environ.get("CUDA_VISIBLE_DEVICES")]), file=calls)
        if self.dies_at and len(self.calls) >= self.dies_at:
            with suppress(FileExistsError):
                (self.folder / "killed").mkdir()
                os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(self.seconds)
        return self.reply(messages)

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


def records(folder):
    return sorted(json.dumps(line | {"seconds": None}) for line in lines_of(folder / "records.jsonl"))


def unshared(folder, *words):
    """The command line, with `folder` mounted at `folder/../private`, which workers see as empty."""
    (private := folder.parent / "private").mkdir(exist_ok=True)
    mount = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" "$1" && cd "$1" && shift && exec "$@"']
    command = [*mount, folder, private, sys.executable, "-m", "scaffoldlang", *words]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert not list(private.iterdir())
    return ended


def test_a_run_is_the_same_when_a_worker_is_killed(cluster, tmp_path):
    data, specs = rows_of(tmp_path, 40, each=2), ["plain", "scaffold", "scaffold_zoom"]
    data[0]["image"] = tmp_path / "cut.jpg"
    data[0]["image"].write_bytes(CAT.read_bytes()[:5000])
    here, there = Noted(tmp_path / "here", seconds=0), Noted(tmp_path / "there", dies_at=60)
    alone = sl.run(specs, data, here, tmp_path / "a", repeats=2, pictures=0)
    spread = sl.run(specs, data, there, tmp_path / "b", repeats=2, pictures=0, ray=cluster.address)

    assert (there.folder / "killed").exists()
    assert records(tmp_path / "b") == records(tmp_path / "a")
    assert figures(spread) == figures(alone)
    assert alone.calls < len(there.calls) <= spread.calls <= alone.calls + 2
    _, nodes, gpus = map(set, zip(*lines_of(there.folder / "calls"), strict=True))
    assert (len(nodes), gpus) == (2, {"0"})
    assert sl.run(specs, data, here, tmp_path / "b", repeats=2, pictures=0, same_functions=True).calls == 0


def test_a_search_is_the_same_and_within_budget_when_a_worker_is_killed(cluster, tmp_path):
    here, there = Noted(tmp_path / "here", Model(), seconds=0), Noted(tmp_path / "there", Model(), 50)
    alone = sl.search(SPACE, items(60), here, 200, tmp_path / "a", pictures=0)
    spread = sl.search(SPACE, items(60), there, 200, tmp_path / "b", pictures=0, ray=cluster.address)

    assert (there.folder / "killed").exists()
    assert figures(spread) == figures(alone)
    assert records(tmp_path / "b/race") == records(tmp_path / "a/race")
    assert alone.calls < len(there.calls) <= spread.total_calls <= 200


def test_a_served_model_needs_no_shared_files_and_leaks_no_key(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("OUR_KEY", KEY)
    rows = rows_of(folder := tmp_path / "data", 12)
    saved([row | {"image": Path(row["image"]).name} for row in rows], folder / "data.jsonl")

    def run(server, out, *more):
        model = ["-m", "openai:test", "--base-url", server.url, "--api-key-env", "OUR_KEY", "--no-cache"]
        return unshared(
            folder, "run", "plain", "scaffold", "--data", "data.jsonl", "-o", out, *model, "--json", *more
        )

    def answer(request):
        return say(by_content(request.body["messages"]), delay=0.05)

    with Server(error(500, f"no use: {KEY}"), answer) as server:
        spread = run(server, "b", "--ray", cluster.address, "--concurrency", "3")
        assert spread.returncode == 0, spread.stderr
        assert server.most_in_flight <= 3
        assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
        alone = run(server, "a")
    assert json.loads(spread.stdout)["calls"] == 24
    here, there = (
        [arm | {"latency": 0} for arm in json.loads(each.stdout)["arms"]] for each in (alone, spread)
    )
    assert here == there
    assert records(folder / "b") == records(folder / "a")
    assert "[hidden]" in spread.stderr
    files = [*tmp_path.rglob("*"), *Path(os.environ["RAY_TMPDIR"]).rglob("*")]
    assert any(path.name == "gcs_server.out" for path in files)
    assert not [path for path in files if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_folder_renders_to_the_same_bytes(cluster, tmp_path, monkeypatch, capsys):
    (photos := tmp_path / "data/photos").mkdir(parents=True)
    for number, source in enumerate([CAT, COFFEE] * 3):
        shutil.copy(source, photos / f"{number}.jpg")
    (photos / "3.jpg").write_text("no picture")
    words = ["scaffold", "photos", "--set", "dots.rows=3|4", "-o", "out", "--json"]
    monkeypatch.chdir(photos.parent)

    def written():
        return {path.name: path.read_bytes() for path in Path("out").iterdir()}

    assert main([*words, "-j", "1"]) == 2
    alone, files = capsys.readouterr(), written()
    shutil.rmtree("out")
    spread = unshared(photos.parent, *words, "--ray", cluster.address)
    assert (spread.returncode, spread.stdout) == (2, alone.out), spread.stderr
    assert "photos/3.jpg: not a picture" in spread.stderr
    assert len(files) == 15
    assert written() == files


def test_a_models_own_error_reaches_the_user(cluster, tmp_path):
    with pytest.raises(OSError, match="killed"):
        sl.run("plain", items(8), Model(dies_at=3), tmp_path, ray=cluster.address)
    assert len(records(tmp_path)) == 2


def test_a_run_outlives_a_node(cluster, tmp_path):
    there = Noted(tmp_path / "there")

    def remove_node():
        deadline = time.monotonic() + 100
        while len(set(there.calls)) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        cluster.remove_node(cluster.second, allow_graceful=False)
        return len(there.calls)

    sl.run("scaffold", items(120), by_content, tmp_path / "a", pictures=0)
    with ThreadPoolExecutor(1) as thread:
        removed_at = thread.submit(remove_node)
        sl.run("scaffold", items(120), there, tmp_path / "b", pictures=0, ray=cluster.address)
    assert removed_at.result() < len(there.calls)
    assert records(tmp_path / "b") == records(tmp_path / "a")
