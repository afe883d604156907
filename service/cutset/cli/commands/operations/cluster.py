"""`cutset keys` and `cutset scheduler`: the TLS files and the Dask scheduler of an external cluster."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from cutset.cli.commands.operations.system import refuse_windows
from cutset.cli.output.console import say


def keys(folder: Annotated[Path, Argument(help="Where tls.crt and tls.key go.")]) -> None:
    """Make the TLS files that a cluster's members share. Files that are already there are kept.

    Whoever has tls.key can run any code on the workers.
    """
    from cutset.core.errors import ParameterError
    from cutset.workers.cluster.security import new_keys

    certificate, key = folder / "tls.crt", folder / "tls.key"
    if certificate.exists() != key.exists():
        raise ParameterError(
            f"{folder} has only one of tls.crt and tls.key: remove it, or name another folder"
        )
    if not key.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path, text in zip((certificate, key), new_keys(), strict=True):
            path.touch(mode=0o600)
            path.write_text(text)
    say(f"CUTSET_TLS_CA={certificate} CUTSET_TLS_CERT={certificate} CUTSET_TLS_KEY={key}")


def scheduler(
    address: Annotated[str, Argument(help="Where to listen.")] = "tls://127.0.0.1:8786",
) -> None:
    """Run a Dask scheduler for replicas and workers to join.

    It admits only the cluster's own certificates: set CUTSET_TLS_CA, CUTSET_TLS_CERT and CUTSET_TLS_KEY.
    """
    refuse_windows("scheduler")
    import asyncio

    from cutset.core.errors import CutsetError
    from cutset.service.settings import Settings
    from cutset.workers.cluster.scheduler import run_scheduler
    from cutset.workers.cluster.security import security_from_files
    from cutset.workers.logs import start_logging

    settings = Settings.load()
    security = security_from_files(address, settings.tls_ca, settings.tls_cert, settings.tls_key)
    start_logging()
    try:
        asyncio.run(run_scheduler(address, security, lambda at: print(f"Scheduler at {at}", flush=True)))
    except (RuntimeError, ValueError) as error:
        raise CutsetError(f"cannot listen at {address}: {error.__cause__ or error}") from error
