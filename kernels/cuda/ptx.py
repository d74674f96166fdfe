#!/usr/bin/env python3
"""Compiles select.cu to the PTX that the binary embeds, and reports what ptxas makes of it.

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
PTX = HERE / "select.ptx"
# Contraction would round differently from the CPU. The driver compiles this PTX for any later GPU.
OPTIONS = ["--gpu-architecture=compute_61", "--fmad=false", "--std=c++17", "--include-path=."]
TARGETS = ["sm_61", "sm_86", "sm_90"]


def packaged(package: str, path: str) -> str:
    return str(importlib.metadata.distribution(package).locate_file(path))


def compile_to_ptx() -> str:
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

    os.chdir(HERE)
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), Path("select.cu").read_bytes(), b"select.cu", 0, None, None)
    options = (ctypes.c_char_p * len(OPTIONS))(*(option.encode() for option in OPTIONS))
    failed = nvrtc.nvrtcCompileProgram(program, len(OPTIONS), options)
    if failed or fetch("ProgramLog").strip():
        sys.exit(f"NVRTC returned {failed}:\n{fetch('ProgramLog')}")
    return fetch("PTX")


def report_resources() -> bool:
    """Prints a table, and returns whether every kernel keeps its variables in registers."""
    ptxas = packaged("nvidia-cuda-nvcc-cu12", "nvidia/cuda_nvcc/bin/ptxas")
    entry = re.compile(
        r"properties for (select_\w+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores.*?"
        r"Used (\d+) registers.*?(\d+) bytes smem",
        re.DOTALL,
    )
    print("| target | kernel | registers | stack bytes | spilled bytes | shared bytes |\n|---|---|---|---|---|---|")
    clean = True
    for target in TARGETS:
        command = [ptxas, "--verbose", f"--gpu-name={target}", "--output-file", os.devnull, str(PTX)]
        log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        kernels = sorted(entry.findall(log))
        if len(kernels) != PTX.read_text().count(".entry "):
            sys.exit(f"cannot find every kernel in what ptxas says:\n{log}")
        for name, stack, spilled, registers, shared in kernels:
            print(f"| {target} | {name} | {registers} | {stack} | {spilled} | {shared} |")
            clean &= stack == spilled == "0"
    return clean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if select.ptx is stale, instead of writing it")
    check = parser.parse_args().check
    ptx = compile_to_ptx()
    if inexact := re.search(r".*(\.ftz|\.approx|\.full|\b(add|sub|mul|mad)\.f32).*", ptx):
        sys.exit(f"this instruction may round differently from the CPU: {inexact[0].strip()}")
    if not check:
        PTX.write_text(ptx)
    elif PTX.read_text() != ptx:
        sys.exit("select.ptx is stale: run kernels/cuda/ptx.py")
    if not report_resources():
        sys.exit("a kernel spills registers or uses the stack")


if __name__ == "__main__":
    main()
