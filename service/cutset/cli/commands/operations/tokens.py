"""`cutset token`. These open the database itself, so they need no token and no running service."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from cutset.cli.output.console import say
from cutset.cli.output.named_values import AsJson
from cutset.cli.output.tables import print_rows

if TYPE_CHECKING:
    from cutset.service.records.database import Database

token = Typer(help="Make, list and revoke bearer tokens.", no_args_is_help=True)

DataFolder = Annotated[
    Path | None,
    Option(help="The service's folder, unless it has CUTSET_DATABASE_URL.  [default: cutset-data]"),
]


@token.command()
def create(
    name: Annotated[str, Argument(help="Who or what it is for.")],
    read_only: Annotated[bool, Option("--read-only", help="It may read, and change nothing.")] = False,
    days: Annotated[
        int | None, Option(min=1, max=36500, help="How long it lasts.  [default: until revoked]")
    ] = None,
    data: DataFolder = None,
) -> None:
    """Print a new token. It is stored hashed, so it cannot be shown again.

    From the first token on, the service asks every request for one.
    """
    from cutset.core.errors import ParameterError
    from cutset.service.auth.token_cache import CACHE_SECONDS
    from cutset.service.records.tokens import create_token

    if not name.isprintable() or not 0 < len(name) <= 200:
        raise ParameterError("a token's name is 1 to 200 printable characters")
    expiry = None if days is None else datetime.now(UTC) + timedelta(days)
    with _database(data, create=True) as database, database.write() as connection:
        secret = create_token(connection, name, "read-only" if read_only else "read-write", expiry)
    sleep(CACHE_SECONDS)
    say(f"The service that uses {database.url} now takes this token. It is not shown again.")
    print(secret)


@token.command("list")
def list_tokens(data: DataFolder = None, as_json: AsJson = False) -> None:
    """List the tokens, without their secrets."""
    from cutset.service.records.tokens import all_tokens, token_state

    with _database(data) as database, database.read() as connection:
        rows = [{**row._asdict(), "state": token_state(row)} for row in all_tokens(connection)]
    columns = ["id", "name", "access", "state", "created_at", "expires_at"]
    print_rows([{name: row[name] for name in columns} for row in rows], columns, as_json=as_json)


@token.command()
def revoke(name: Annotated[str, Argument(help="Its name or id.")], data: DataFolder = None) -> None:
    """Revoke a token, on every replica."""
    from cutset.service.auth.token_cache import CACHE_SECONDS
    from cutset.service.records.tokens import revoke_token

    with _database(data) as database, database.write() as connection:
        revoke_token(connection, name)
    sleep(CACHE_SECONDS)
    say(f"Revoked {name}.")


@contextmanager
def _database(data: Path | None, *, create: bool = False) -> Iterator["Database"]:
    from cutset.service.records.database import Database
    from cutset.service.settings import Settings

    with closing(Database.open(Settings.load(data=data), create=create)) as database:
        yield database
