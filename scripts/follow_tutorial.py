"""Follow docs/tutorial.md as a reader would, and fail where the output is not what it shows.

Each `sh` block runs as written, in the folder that the one before ended in, and the `text` block
after it is its output. `nitrox dev` keeps running, and its log is "the first terminal". So that no
other server is in the way, it listens on a free port, which NITROX_URL names.
"""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/tutorial.md"
# The first build may have to compile every dependency.
PATIENCE_SECONDS = 900


def shows(expected: str, output: str) -> bool:
    pattern = ".*".join(re.escape(part.strip("\n")) for part in expected.split("..."))
    return re.fullmatch(pattern, output.strip("\n"), re.DOTALL) is not None


class Reader:
    def __init__(self, nitrox: Path, work: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        (work / "bin").mkdir()
        (work / "bin/nitrox").symlink_to(nitrox)
        path = f"{work / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.env = os.environ | {"PATH": path, "NITROX_URL": f"http://{self.address}"}
        self.work, self.folder, self.log = work, work, work / "log"
        self.server: subprocess.Popen[bytes] | None = None
        self.seen = 0

    def run(self, commands: str) -> str:
        """Return what the commands print. Cargo's progress is left out."""
        ending = f"pwd > {shlex.quote(str(self.work / 'folder'))}"
        ended = subprocess.run(
            ["bash", "-ec", commands + ending],
            cwd=self.folder,
            env=self.env | {"CARGO_TERM_QUIET": "true"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        if ended.returncode != 0:
            sys.exit(f"this failed:\n{commands}\n{ended.stdout}")
        self.folder = Path((self.work / "folder").read_text().strip())
        return ended.stdout

    def serve(self, command: str) -> None:
        arguments = [*shlex.split(command), "--bind", self.address]
        with self.log.open("w") as log:
            self.server = subprocess.Popen(arguments, cwd=self.folder, env=self.env, stderr=log)

    def await_log(self, expected: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not shows(expected + "...", news := self.log.read_text()[self.seen :]):
            has_given_up = "waiting for a change" in news or not self.is_serving()
            if has_given_up or time.monotonic() > deadline:
                sys.exit(f"the first terminal does not show:\n{expected}\nbut:\n{news}")
            time.sleep(0.1)
        self.seen += len(news)

    def is_serving(self) -> bool:
        return self.server is not None and self.server.poll() is None

    def answers(self) -> bool:
        health = ["nitrox", "health", "--url", self.env["NITROX_URL"]]
        return subprocess.run(health, env=self.env, capture_output=True).returncode == 0

    def follow(self, page: str) -> None:
        commands = output = ""
        for prose, language, block in re.findall(r"(.*?)```(\w+)\n(.*?)```", page, re.DOTALL):
            if language == "sh":
                commands = block
                if block.startswith("nitrox dev"):
                    self.serve(block)
                else:
                    output = self.run(block)
            elif commands.startswith("nitrox dev") or "first terminal" in prose:
                self.await_log(block)
                if not self.answers():
                    sys.exit(f"the server does not answer after:\n{commands}")
            elif not shows(block, output):
                sys.exit(f"this:\n{commands}\ndoes not print:\n{block}\nbut:\n{output}")

    def stop(self) -> None:
        if self.server is not None:
            self.server.send_signal(signal.SIGTERM)
            self.server.wait()


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"Usage: {sys.argv[0]} NITROX")
    with tempfile.TemporaryDirectory() as work:
        reader = Reader(Path(sys.argv[1]).resolve(), Path(work))
        try:
            reader.follow(PAGE.read_text())
        finally:
            reader.stop()
        if reader.answers():
            sys.exit("the server has outlived `dev --watch`")
    print("The tutorial holds")


if __name__ == "__main__":
    main()
