"""Compile the CUDA kernels with NVRTC, which needs no GPU, and write the PTX that the binary carries.

    . scripts/python-env && python scripts/compile_kernels.py

With --check it writes nothing, and fails if the stored PTX is not what the source gives. Either way it also builds
machine code for several GPUs, and fails on any warning, which includes registers that spill.
"""

import argparse
import ctypes
import sys
from importlib.metadata import distribution
from pathlib import Path

KERNELS = Path(__file__).resolve().parent.parent / "crates/cuda/kernels"
# A driver compiles this for any GPU from Pascal on.
OLDEST = "compute_60"
MACHINES = ("sm_70", "sm_90")
STRICT = ["--ptxas-options=--warn-on-spills", "--ptxas-options=--warn-on-local-memory-usage"]


def load_nvrtc() -> ctypes.CDLL:
    return ctypes.CDLL(str(distribution("nvidia-cuda-nvrtc-cu12").locate_file("nvidia/cuda_nvrtc/lib/libnvrtc.so.12")))


def compile_for(nvrtc: ctypes.CDLL, architecture: str, options: list[str]) -> str:
    """The PTX. Exits with the compiler's log if that has anything to say."""
    program = ctypes.c_void_p()

    def text(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value + 1)
        getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.value.decode()

    source = (KERNELS / "kernels.cu").read_bytes()
    failed = nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"kernels.cu", 0, None, None)
    words = [f"--gpu-architecture={architecture}", "--std=c++17", f"--include-path={KERNELS}", *options]
    array = (ctypes.c_char_p * len(words))(*(word.encode() for word in words))
    failed = failed or nvrtc.nvrtcCompileProgram(program, len(words), array)
    log, ptx = text("ProgramLog"), text("PTX")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    if failed or log.strip():
        sys.exit(f"NVRTC, for {architecture}:\n{log}")
    return ptx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="compare with the stored PTX")
    check = parser.parse_args().check

    nvrtc, stored = load_nvrtc(), KERNELS / "kernels.ptx"
    ptx = compile_for(nvrtc, OLDEST, [])
    for machine in MACHINES:
        compile_for(nvrtc, machine, STRICT)
    if not check:
        stored.write_text(ptx)
    elif stored.read_text() != ptx:
        sys.exit(f"{stored.name} is not what the source gives: run scripts/compile_kernels.py")


if __name__ == "__main__":
    main()
