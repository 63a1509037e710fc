"""The kernels under NVRTC, and the command with no driver and with the emulator in its place."""

import ctypes.util
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the emulator needs Linux")


def linkwise(*arguments, env=None):
    return subprocess.run([os.environ["LINKWISE_BINARY"], *arguments], env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def emulated():
    # The Rust tests build it in the same place.
    folder = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "tmp/emulator"
    subprocess.run([ROOT / "crates/cuda/emulator/build", folder], check=True)
    return {**os.environ, "LD_LIBRARY_PATH": str(folder)}


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "ring"
    folder.mkdir()
    facts = [f"n{node}\tplus{step}\tn{(node + step) % 12}\n" for node in range(12) for step in (1, 2)]
    for name, rows in [("train", facts[4:]), ("valid", facts[1:2]), ("test", facts[3:4])]:
        (folder / f"{name}.tsv").write_text("".join(rows))
    return folder


@pytest.mark.skipif(platform.machine() != "x86_64", reason="NVRTC is installed only on x86-64")
def test_every_kernel_compiles_to_the_stored_ptx():
    subprocess.run([sys.executable, ROOT / "scripts/compile_kernels.py", "--check"], check=True)
    kernels = (ROOT / "crates/cuda/kernels/kernels.ptx").read_text().split(".entry ")
    edge_loops = [kernel for kernel in kernels if kernel.startswith(("pool_", "unpool_"))]
    assert len(edge_loops) == 4
    assert all("ld.global.v4.f32" in kernel and "ld.global.f32" not in kernel for kernel in edge_loops)


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="this machine has a CUDA driver")
def test_without_a_driver_the_status_is_1(data, tmp_path):
    for command in [["selftest"], ["train", data, "-o", tmp_path / "model"], ["eval", "degree", data]]:
        done = linkwise(*command, "--device", "cuda")
        assert (done.returncode, done.stdout) == (1, "") and "no CUDA driver was found" in done.stderr
    assert not list(tmp_path.glob("model*"))


def test_a_driver_without_a_gpu_is_told_apart(emulated):
    done = linkwise("selftest", "--device", "cuda", env={**emulated, "CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 1 and "found no GPU" in done.stderr


def test_the_toolkits_stub_does_not_hide_the_driver(emulated, tmp_path):
    (tmp_path / "stub.cpp").write_text('extern "C" int cuInit(unsigned) { return 34; }')
    subprocess.run(["c++", "-shared", "-fPIC", "stub.cpp", "-o", "libcuda.so"], cwd=tmp_path, check=True)
    stub_first = {"LD_LIBRARY_PATH": f"{tmp_path}:{emulated['LD_LIBRARY_PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    assert "the CUDA driver found no GPU" in linkwise("selftest", "--device", "cuda", env=emulated | stub_first).stderr


def test_a_model_from_the_gpu_answers_alike_on_both(emulated, data, tmp_path):
    model, cuda = tmp_path / "model", ["--device", "cuda"]
    assert linkwise("train", data, "-o", model, "--dim", "8", "--max-steps", "5", *cuda, env=emulated).returncode == 0
    query = ["predict", model, data, "--head", "n0", "--relation", "plus1", "--json"]
    gpu, cpu = (json.loads(linkwise(*query, *device, env=emulated).stdout) for device in (cuda, []))
    assert len(gpu) == 10 and [row["score"] for row in gpu] == pytest.approx([row["score"] for row in cpu], abs=1e-4)

    refused = [
        ["explain", model, data, "n0", "plus1", "n1"],
        ["train", data, "-o", tmp_path / "other", "--model", "rotate"],
        ["eval", "ppr", data],
        ["tokenize", data],
        ["classify", "predict", model, data],
        ["paths", data, "--from", "n0", "--method", "distance"],
    ]
    for command in refused:
        done = linkwise(*command, *cuda, env=emulated)
        assert done.returncode == 1 and "has no GPU path" in done.stderr


def test_python_trains_the_commands_model_on_the_gpu(emulated, data, tmp_path):
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    linkwise("train", data, "-o", theirs, "--dim", "8", "--max-steps", "5", "--device", "cuda", env=emulated)
    script = (
        "import linkwise, sys; linkwise.train(*sys.argv[1:], dim=8, max_steps=5, device='cuda').evaluate(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, data, ours], env=emulated, check=True)
    assert ours.read_bytes() == theirs.read_bytes()


def test_a_model_on_the_gpu_is_not_given_to_cpu_workers(emulated, data):
    # The refusal comes before any worker is started, so no cluster is needed.
    script = (
        "import linkwise, linkwise.ray, ray, sys; ray.is_initialized = lambda: True; "
        "linkwise.train(sys.argv[1], dim=8, max_steps=1, device='cuda', workers=linkwise.ray.Workers(1))"
    )
    done = subprocess.run([sys.executable, "-c", script, data], env=emulated, capture_output=True, text=True)
    assert "the model is on the GPU and the workers are not" in done.stderr


def test_the_bundle_runs_by_itself_and_owns_up_to_what_it_could_not_run(emulated, data, tmp_path):
    bundle, results = tmp_path / "bundle.tar.gz", tmp_path / "results"
    # Compressing a debug build would take long, so a script stands in for it.
    binary = tmp_path / "linkwise"
    binary.write_text(f'#!/bin/sh\nexec "{os.environ["LINKWISE_BINARY"]}" "$@"\n')
    binary.chmod(0o755)
    subprocess.run([sys.executable, ROOT / "benchmarks/gpu.py", "pack", binary, data, "-o", bundle], check=True)
    subprocess.run(["tar", "xzf", bundle], cwd=tmp_path, check=True)
    options = ["-o", results, "--seconds", "1", "--edge-vectors", "table", "--sanitizers", "memcheck"]
    # This leaves it with no baseline and, with an empty PATH, no sanitizer.
    (tmp_path / "linkwise-gpu/baseline/nbfnet_torch.py").write_text("raise ImportError")
    done = subprocess.run(
        [sys.executable, tmp_path / "linkwise-gpu/gpu.py", "run", *options], env=emulated | {"PATH": ""}
    )
    report = json.loads((results / "report.json").read_text())
    assert done.returncode == 1 and report["failed"] == ["memcheck", "table: PyTorch"]
    assert report["selftest"] == "19 checks passed on cuda (emulated GPU)"
    assert report["table: train, queries a second"]["linkwise"] > 0
