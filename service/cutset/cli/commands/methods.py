"""`cutset methods`: the list of methods and their parameters, taken from the registry."""

import json
from typing import Annotated, Any

from typer import Argument


def methods(name: Annotated[str | None, Argument(help="Show this method's parameters.")] = None) -> None:
    """List the methods, or one method's parameters."""
    from cutset.core.methods.registry import METHODS, find_method

    if name is None:
        for method in METHODS.values():
            print(f"{method.name:<21}{method.description}")
        print("\n`cutset methods NAME` shows a method's parameters.")
        return
    method = find_method(name)
    print(f"{method.name}: {method.description}\n\nSet each parameter with -p NAME=VALUE.")
    for parameter, schema in method.params.model_json_schema()["properties"].items():
        default = "unset" if schema.get("default") is None else json.dumps(schema["default"]).strip('"')
        print(
            f"\n  {parameter}={_values(schema)}  (default: {default})\n      {schema.get('description', '')}"
        )
    if method.takes_initial:
        print("\n  initial=FILE\n      A partition to start from, with the columns vertex and community.")


def _values(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return "|".join(_values(member) for member in schema["anyOf"] if member.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return "|".join(map(str, schema.get("enum") or [schema["const"]]))
    return "true|false" if schema["type"] == "boolean" else str(schema["type"]).upper()
