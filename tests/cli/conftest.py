import sys

import pytest

from cutset.cli.main import run_command
from tests.support import BARBELL, as_csv


@pytest.fixture
def barbell(tmp_path):
    path = tmp_path / "barbell.csv"
    path.write_text(as_csv(BARBELL))
    return path


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder. Return its output, or its one line of error if it must fail."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        monkeypatch.setattr(sys, "argv", ["cutset", *line.split(), *more])
        with pytest.raises(SystemExit) as stop:
            run_command()
        output, errors = capsys.readouterr()
        assert bool(stop.value.code) == fails, errors
        return errors.splitlines()[-1] if fails else output

    return run
