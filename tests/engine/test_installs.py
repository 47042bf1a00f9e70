"""What an installation must survive: other platforms, a broken npm and damaged caches."""

import functools
import hashlib
import http.server
import importlib.util
import platform
import runpy
import sys
import threading
from pathlib import Path

import numba
import pytest

from limbwise import LimbwiseError
from limbwise.detection import networks, quantisation, weights

LINUX = {"system": "Linux", "machine": "x86_64", "libc_ver": ("glibc", "2.36"), "python_version": "3.14.1"}
MAC = {"system": "Darwin", "machine": "arm64", "mac_ver": ("14.0",)}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({}, ""),
        ({"machine": "aarch64", "libc_ver": ("glibc", "2.28"), "python_version": "3.11.0"}, ""),
        (MAC, ""),
        ({"python_version": "3.9.6"}, "3.11 to 3.14"),
        ({"python_version": "3.15.0rc1"}, "3.11 to 3.14"),
        ({"machine": "armv7l"}, "64-bit"),
        ({"libc_ver": ("", "")}, "glibc"),
        (MAC | {"machine": "x86_64"}, "Intel"),
        (MAC | {"mac_ver": ("13.6.1",)}, "macOS 14"),
        ({"system": "Windows", "machine": "AMD64"}, "WSL 2"),
    ],
)
def test_an_unsupported_platform_is_told_why(monkeypatch, changes, reason):
    obstacle = runpy.run_path(str(Path(__file__).parents[2] / ".ci/check_platform.py"))["obstacle"]
    for name, value in (LINUX | changes).items():
        monkeypatch.setattr(platform, name, lambda value=value: value)
    assert reason in obstacle() if reason else not obstacle()


@pytest.fixture
def mirror_and_broken_npm(tmp_path, monkeypatch):
    (tmp_path / "npm").write_text("#!/bin/sh\necho 'npm error code E401 at https://ann:secret@mirror' >&2\nexit 1\n")
    (tmp_path / "npm").chmod(0o755)
    for name in weights.SHA256:
        (tmp_path / name).write_text(name)
    monkeypatch.setattr(weights, "SHA256", {name: hashlib.sha256(name.encode()).hexdigest() for name in weights.SHA256})
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("LIMBWISE_MODEL_DIR", str(tmp_path / "models"))
        monkeypatch.setenv("LIMBWISE_MODEL_URL", f"http://127.0.0.1:{server.server_port}/")
        yield tmp_path
        server.shutdown()


def test_a_broken_npm_does_not_block_the_address(mirror_and_broken_npm):
    assert weights.weights(weights.HEAVY) == weights.HEAVY.encode()


def test_each_source_s_fault_is_told(mirror_and_broken_npm):
    (mirror_and_broken_npm / weights.HEAVY).unlink()
    with pytest.raises(LimbwiseError, match=r"LIMBWISE_MODEL_URL: .* 404 .*npm: npm error code E401") as raised:
        weights.weights(weights.HEAVY)
    assert raised.value.code == "weights_unavailable"
    assert "secret" not in raised.value.detail


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_cut_off_network_is_made_again(tmp_path, monkeypatch, kept):
    made = []
    monkeypatch.setattr(weights, "weights", lambda _: b"floats")
    monkeypatch.setattr(quantisation, "quantised", lambda *_: made.append(True) or (b"integers" * 999, b"mask"))
    monkeypatch.setattr(networks, "user_cache_path", lambda _: tmp_path)
    content = networks._content.__wrapped__(networks.Network.LANDMARKS)
    (path,) = tmp_path.glob("networks/*landmarks*")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [networks._content.__wrapped__(networks.Network.LANDMARKS)[: len(content)] for _ in range(2)] == [
        content
    ] * 2
    assert len(made) == 2


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_off_kernel_is_compiled_again(tmp_path, monkeypatch, suffix, kept):
    def cache_hits():
        spec = importlib.util.spec_from_file_location("sums", tmp_path / "sums.py")
        monkeypatch.setitem(sys.modules, "sums", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        assert module.twice(21) == 42
        return module.twice.stats.cache_hits.total()

    (tmp_path / "sums.py").write_text(
        "from limbwise.compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "kernels"))
    assert [cache_hits(), cache_hits()] == [0, 1]
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [cache_hits(), cache_hits()] == [0, 1]
