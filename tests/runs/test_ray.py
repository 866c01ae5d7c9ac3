"""All that needs no cluster; and `two_nodes.py`, run where Ray can reach nothing but loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from importlib.util import find_spec

import pytest

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from scaffoldlang.core.cluster import Parcel
from scaffoldlang.core.errors import PictureError
from scaffoldlang.core.picture import read_picture
from tests.runs.studies import Model, rows_of
from tests.support import CAT, ROOT

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="needs the `ray` extra")

# The namespace of process ids takes whatever Ray leaves running with it.
ISOLATED = [
    *["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"],
    *["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"; exit $?', "sh"],
]


@needs_ray
def test_on_two_nodes():
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux namespaces, and `ip`")
    with tempfile.TemporaryDirectory() as folder:  # short, as it will hold sockets
        settings = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # nodes take the loopback address
            "RAY_TMPDIR": folder,
            "HOME": folder,
            "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path]),
        }
        inner = [sys.executable, "-m", "pytest", "tests/runs/two_nodes.py"]
        ended = subprocess.run([*ISOLATED, *inner], cwd=ROOT, env=os.environ | settings, timeout=600)
    assert ended.returncode == 0


def test_one_machine_imports_no_ray(tmp_path):
    script = (
        "import sys, scaffoldlang as sl, scaffoldlang.cli.render, scaffoldlang.api.search\n"
        f"sl.run('plain', {rows_of(tmp_path, 2)}, lambda messages: '[[yes]]')\n"
        "assert 'ray' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_without_ray_the_error_gives_the_install_command(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(sl.InputError, match=r'pip install "\.\[ray\]"'):
        sl.run("plain", rows_of(tmp_path, 2), Model(), ray="auto")
    assert main(["scaffold", str(CAT), "-o", str(tmp_path), "--ray", "auto"]) == 2
    assert 'pip install ".[ray]"' in capsys.readouterr().err


@needs_ray
@pytest.mark.parametrize("address", ["", "head", "ray://head:10001", "head:port", "head:99999"])
def test_an_address_of_another_form_is_refused(tmp_path, address):
    with pytest.raises(sl.InputError, match="HOST:PORT"):
        sl.run("plain", rows_of(tmp_path, 2), Model(), ray=address)


@needs_ray
def test_a_port_where_nothing_listens_fails_at_once(tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(sl.ScaffoldError, match="no Ray cluster answers"):
            sl.run("plain", rows_of(tmp_path, 2), Model(), ray=f"127.0.0.1:{ours.getsockname()[1]}")


@needs_ray
def test_a_local_model_gets_a_gpu_or_else_a_node():
    from scaffoldlang.runs.executors.ray_pool import placement

    head, cores, gpus = {}, {"CPU": 8.0}, {"CPU": 32.0, "GPU": 4.0}
    assert placement([head, cores, gpus, gpus], local=True) == (8, {"num_gpus": 1, "num_cpus": 8})
    for local, reserved in (True, 8), (False, 1):
        count, resources = placement([head, cores, cores], local)
        assert (count, resources["num_cpus"]) == (2, reserved)
    assert "num_gpus" not in placement([gpus], local=False)[1]


@pytest.mark.parametrize("content", [None, b"", b"text", CAT.read_bytes()[:3000]], ids=range(4))
def test_a_broken_file_fails_in_the_same_words_on_a_worker(tmp_path, content):
    path = tmp_path / "a.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(PictureError) as here:
        read_picture(path)
    with pytest.raises(PictureError) as there:
        Parcel.of(path).read()
    assert str(there.value) == str(here.value)
