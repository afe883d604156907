"""What the manual's prose names is there: pages, headings, methods, commands and options."""

import re

import pytest
from typer.main import get_command

from cutset.cli.main import build_app
from cutset.core.methods.registry import METHODS
from tests.docs.pages import PAGES, ROOT, name_of, prose

_LINK = re.compile(r"\]\((?!https?://)([^)#]*)(?:#([^)]*))?\)")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def targets(page):
    return [
        ((page.parent / file).resolve() if file else page, part) for file, part in _LINK.findall(prose(page))
    ]


def options_of(command):
    own = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = [
        (file, part)
        for file, part in targets(page)
        if not file.exists() or (part and part not in anchors(file))
    ]
    assert broken == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_named_in_prose_exist_with_their_options(page):
    program = get_command(build_app())
    for name, rest in re.findall(r"`cutset ([a-z]+)([^`]*)`", prose(page)):
        assert name in program.commands
        assert set(re.findall(r"--[a-z-]+", rest)) <= options_of(program.commands[name]) | {"--help"}


def test_every_page_is_reached_from_the_readme_or_the_choice_of_method():
    linked = {file for page in ("README.md", "docs/methods.md") for file, _ in targets(ROOT / page)}
    assert [page for page in PAGES if page.is_relative_to(ROOT / "docs") and page not in linked] == []


def test_the_choice_of_method_has_every_method():
    text = (ROOT / "docs" / "methods.md").read_text()
    assert [name for name in METHODS if f"| [`{name}`](methods/" not in text] == []
