"""The options that say how to reach a service or a scheduler."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from cutset.client import Client


def absolute_uri(uri: str) -> str:
    """Return a URL as it is, and a path made absolute, since the service has a working folder of its own."""
    return uri if "://" in uri else str(Path(uri).absolute()) + "/" * uri.endswith("/")


@dataclass(frozen=True)
class ServiceOptions:
    url: Annotated[str, Option(envvar="CUTSET_URL", help="The service.")] = "http://127.0.0.1:8000"
    token: Annotated[
        str | None,
        Option(envvar="CUTSET_TOKEN", help="Its token. Other users can see options: prefer the variable."),
    ] = None

    def connect(self) -> "Client":
        from cutset.client import Client

        return Client(self.url, token=self.token)


@dataclass(frozen=True)
class ClusterOptions:
    workers: Annotated[int | None, Option(min=1, help="Worker processes.  [default: one per core]")] = None
    worker_memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="The most that one worker may use, such as 8GB.  [default: all]"),
    ] = None
    tls_ca: Annotated[Path | None, Option(help="The certificate that an external cluster trusts.")] = None
    tls_cert: Annotated[Path | None, Option(help="This process's certificate in that cluster.")] = None
    tls_key: Annotated[Path | None, Option(help="The key of that certificate.")] = None
