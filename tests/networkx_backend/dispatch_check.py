"""A pytest plugin for networkx's own suite. It fails a test in which the backend declined a call."""

from collections import Counter

import pytest

from cutset.networkx_backend import interface

taken = Counter()


@pytest.fixture(autouse=True)
def no_call_is_declined(monkeypatch):
    call = interface._call

    def counted(name, /, *args, **kwargs):
        taken[name] += 1
        try:
            return call(name, *args, **kwargs)
        except NotImplementedError as error:
            pytest.fail(f"{name} was left to networkx: {error}")

    monkeypatch.setattr(interface, "_call", counted)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"dispatched: {' '.join(sorted(taken))}")
