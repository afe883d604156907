"""`cutset methods`."""

import pytest

from cutset.core.methods.registry import METHODS


@pytest.mark.parametrize("name", METHODS)
def test_every_parameter_has_help(name, capsys):
    from cutset.cli.commands.methods import methods

    methods(name)
    shown = capsys.readouterr().out
    for parameter, field in METHODS[name].params.model_fields.items():
        assert f"  {parameter}=" in shown and field.description in shown
