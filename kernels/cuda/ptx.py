#!/usr/bin/env python3
"""Compiles each selection's .cu files to the PTX that the binary embeds, and reports what ptxas makes of it.

Needs the packages in requirements.txt beside this file, and no GPU.
"""

import argparse
import ctypes
import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Contraction would round differently from the CPU. The driver compiles this PTX for any later GPU.
OPTIONS = ["--gpu-architecture=compute_61", "--fmad=false", "--std=c++17", "--include-path=."]
# With more, the 64 kB of a T4's multiprocessor hold fewer than its 32 warps.
MAX_SHARED_BYTES_PER_WARP = 2048
TARGETS = ["sm_61", "sm_86", "sm_90"]


def packaged(package: str, path: str) -> str:
    return str(importlib.metadata.distribution(package).locate_file(path))


def compile_to_ptx(source: Path) -> str:
    library = Path(packaged("nvidia-cuda-nvrtc-cu12", "nvidia/cuda_nvrtc/lib"))
    ctypes.CDLL(str(next(library.glob("libnvrtc-builtins.so.*"))))
    nvrtc = ctypes.CDLL(str(library / "libnvrtc.so.12"))
    program = ctypes.c_void_p()

    def fetch(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    os.chdir(source.parent)
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
    options = (ctypes.c_char_p * len(OPTIONS))(*(option.encode() for option in OPTIONS))
    failed = nvrtc.nvrtcCompileProgram(program, len(OPTIONS), options)
    if failed or fetch("ProgramLog").strip():
        sys.exit(f"NVRTC returned {failed}:\n{fetch('ProgramLog')}")
    return fetch("PTX")


def report_resources(ptx: Path) -> bool:
    """Prints a table, and returns whether every kernel keeps its variables in registers, and leaves room for others."""
    ptxas = packaged("nvidia-cuda-nvcc-cu12", "nvidia/cuda_nvcc/bin/ptxas")
    entry = re.compile(
        r"properties for (\w+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores.*?"
        r"Used (\d+) registers(?:[^\n]*?(\d+) bytes smem)?",
        re.DOTALL,
    )
    print("| target | kernel | registers | stack bytes | spilled bytes | shared bytes |\n|---|---|---|---|---|---|")
    clean = True
    for target in TARGETS:
        command = [ptxas, "--verbose", f"--gpu-name={target}", "--output-file", os.devnull, str(ptx)]
        log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        kernels = sorted(entry.findall(log))
        if len(kernels) != ptx.read_text().count(".entry "):
            sys.exit(f"cannot find every kernel in what ptxas says:\n{log}")
        for name, stack, spilled, registers, shared in kernels:
            print(f"| {target} | {name} | {registers} | {stack} | {spilled} | {shared or 0} |")
            threads = re.search(rf"\.entry {name}\(.*?\.maxntid (\d+)", ptx.read_text(), re.DOTALL)
            warps = int(threads[1]) // 32 if threads else 1
            clean &= stack == spilled == "0" and int(shared or 0) <= warps * MAX_SHARED_BYTES_PER_WARP
    return clean


def build(source: Path, check: bool) -> None:
    ptx, path = compile_to_ptx(source), source.with_suffix(".ptx")
    if inexact := re.search(r".*(\.ftz|\.approx|\.full|\b(add|sub|mul|mad)\.f32).*", ptx):
        sys.exit(f"this instruction may round differently from the CPU: {inexact[0].strip()}")
    if not check:
        path.write_text(ptx)
    elif not path.exists() or path.read_text() != ptx:
        sys.exit(f"{path.name} is stale: run kernels/cuda/ptx.py")
    if not report_resources(path):
        sys.exit("a kernel spills registers, uses the stack, or takes too much shared memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="by default, every .cu file")
    parser.add_argument("--check", action="store_true", help="fail if the PTX is stale, instead of writing it")
    flags = parser.parse_args()
    for source in [source.resolve() for source in flags.sources] or sorted(HERE.glob("*/*.cu")):
        build(source, flags.check)


if __name__ == "__main__":
    main()
