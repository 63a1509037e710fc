"""A running `linkwise serve` and its clients, for benchmarks, tests and the screenshot."""

import http.client
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit


class Refused(Exception):
    """The server answered with an error."""


class Client:
    """One connection, which is kept open."""

    def __init__(self, url: str) -> None:
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=600)
        # The version of the graph that the last answer was about.
        self.version = 0

    def _send(self, method: str, path: str, body: bytes | None = None) -> Any:
        self.connection.request(method, f"/api/{path}", body, {"Content-Type": "application/json"})
        response = self.connection.getresponse()
        answer = json.load(response)
        if response.status != 200:
            raise Refused(f"{response.status}: {answer['error']}")
        self.version = int(response.headers["linkwise-version"])
        return answer

    def get(self, path: str, **parameters: object) -> Any:
        return self._send("GET", f"{path}?{urlencode(parameters)}")

    def edit(self, op: str, **fields: str) -> Any:
        return self._send("POST", "edits", json.dumps([{"op": op, **fields}]).encode())


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[str]


@contextmanager
def serving(program: object, *arguments: object, environment: dict[str, str] | None = None) -> Iterator[Server]:
    """Starts a server on a free port of loopback, and kills it afterwards."""
    words = [str(word) for word in (program, "serve", *arguments, "--port", 0)]
    variables = os.environ | (environment or {})
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=variables) as process:
        assert process.stdout is not None and process.stderr is not None
        try:
            url = process.stdout.readline().strip()
            if not url:
                raise RuntimeError(process.stderr.read())
            yield Server(url, process)
        finally:
            process.kill()


def find_chromium() -> str | None:
    names = [os.environ.get("LINKWISE_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


@contextmanager
def browsing() -> Iterator[Any]:
    """The system's Chromium, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=find_chromium()) as browser:
        yield browser
