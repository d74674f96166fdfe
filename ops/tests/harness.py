"""Starts processes for a test, on loopback, and makes sure that they end."""

import contextlib
import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[2]
THRESHER = os.environ["THRESHER"]
Word = str | int | Path


def run(*command: Word, stdin: str | None = None) -> str:
    done = subprocess.run([*map(str, command)], input=stdin, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def get(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as response:
        return str(response.read().decode())


def wait_until(what: str, is_done: Callable[[], object], seconds: float = 60) -> None:
    """A server that does not answer yet counts as not done."""
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError):
            if is_done():
                return
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)


class Processes(contextlib.ExitStack):
    def start(self, *command: Word) -> subprocess.Popen[bytes]:
        process = self.enter_context(subprocess.Popen([*map(str, command)]))
        self.callback(process.kill)
        return process

    def serve(self, *arguments: Word) -> tuple[str, subprocess.Popen[bytes]]:
        """Starts thresher with --http, and returns its address once it answers."""
        address = free_address()
        process = self.start(THRESHER, *arguments, "--http", address)
        wait_until(f"thresher at {address}", lambda: get(f"http://{address}/healthz"))
        return address, process
