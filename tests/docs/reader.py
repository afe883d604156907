"""A reader who tries each block of a page in turn, in one folder, one shell and one Python session.

- `sh` must succeed, line by line. A block that is one `cutset serve` command is the reader's second terminal.
- `console` is commands after `$ `, each followed by all that it prints, or by nothing. `…` matches any text.
- `python` must raise nothing, and `json` must parse. `text` and unnamed blocks are diagrams or output.

The manual's address of the service stands for one on a free port. A block that names any other host fails.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from tests.harness import PATIENCE

ADDRESS = "http://127.0.0.1:8000"
_URL = re.compile(r"\b[a-z][a-z0-9+]*://[^\s/'\"]*")


class Reader:
    def __init__(self, folder, url, serve):
        """`serve` takes the arguments of `cutset serve`, and returns the URL of a service that has them."""
        self.folder, self._url, self._serve = folder, url, serve
        self.names = {}
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("CUTSET_") or name == "CUTSET_CACHE_DIR"
        }
        self.variables |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "CURL_HOME": str(folder),
            "no_proxy": "*",
            "MPLBACKEND": "agg",
        }
        # Otherwise curl takes a refusal for success.
        (folder / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")

    def follow(self, block):
        if block.language in ("", "text"):
            return
        if block.language == "json":
            json.loads(block.code)
            return
        runners = {"sh": self._shell, "console": self._console, "python": self._python}
        assert block.language in runners, f"{block.place}: mark it as not run, with the reason"
        assert set(_URL.findall(block.code)) <= {ADDRESS}, f"{block.place} names another host"
        runners[block.language](block.code, block.place)

    def _shell(self, code, place):
        if code.startswith("cutset serve"):
            assert len(code.replace("\\\n", "").splitlines()) == 1, f"{place}: `serve` needs its own block"
            self._url = self._serve(shlex.split(code.replace("\\\n", ""), comments=True)[2:])
            return ""
        assert "cutset serve" not in code, f"{place}: `serve` needs its own block"
        kept = self.folder / ".variables"
        script = f"{code.replace(ADDRESS, self._url)}\nenv -0 > {shlex.quote(str(kept))}"
        done = subprocess.run(
            ["bash", "-aeu", "-o", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.variables | {"CUTSET_URL": self._url},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=2 * PATIENCE,
        )
        assert done.returncode == 0, f"{place}\n{code}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
        self.variables = dict(pair.split("=", 1) for pair in kept.read_text().split("\0") if pair)
        return done.stdout

    def _console(self, code, place):
        before, *steps = re.split(r"(?m)^\$ ((?:.*\\\n)*.*)\n", code)
        assert not before, f"{place}: it must start with a command"
        for command, shown in zip(steps[::2], steps[1::2], strict=True):
            printed = self._shell(command, place)
            pattern = ".*?".join(map(re.escape, " ".join(shown.split()).split("…")))
            assert not pattern or re.fullmatch(pattern, " ".join(printed.split())), f"{place}\n{printed}"

    def _python(self, code, place):
        variables = self.variables | {"CUTSET_URL": self._url}
        with chdir(self.folder), patch.dict(os.environ, variables, clear=True):
            exec(compile(code.replace(ADDRESS, self._url), place, "exec"), self.names)
