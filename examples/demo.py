"""Start a service on a free port, submit the graphs of this folder, print the results, and stop it."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

CUTSET = [sys.executable, "-m", "cutset.cli"]
EXAMPLES = Path(__file__).parent


def main() -> int:
    files = sorted(path.name for path in EXAMPLES.glob("*.csv"))
    quiet = {"CUTSET_LOG_LEVEL": "warning", **os.environ}
    with TemporaryDirectory() as data:
        command = [*CUTSET, "serve", "--port", "0", "--data", data, "--workers", "2"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=quiet) as service:
            try:
                announcement = service.stdout.readline()
                if not announcement:
                    return service.wait()
                print(announcement, flush=True)
                url = announcement.split()[-1]
                return subprocess.call([*CUTSET, "submit", *files, "--url", url], cwd=EXAMPLES)
            finally:
                service.send_signal(signal.SIGINT)


if __name__ == "__main__":
    sys.exit(main())
