"""What an operator can set. Each field is also a `CUTSET_*` variable, listed in docs/operations.md."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ByteSize, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from cutset.core.errors import ParameterError
from cutset.io import ReadLimits

Names = Annotated[tuple[str, ...], NoDecode]
"""A list, which an environment variable gives separated by commas."""
PATH_PREFIX = r"(?:/[A-Za-z0-9_~@:%+-][A-Za-z0-9_~@:%+.-]*)*/?"
"""It has nothing that means anything in a page or a header, and cannot name another host."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CUTSET_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    token: SecretStr | None = None
    allowed_hosts: Names = ()
    path_prefix: str = Field("", pattern=f"^{PATH_PREFIX}$")
    """The path under which a proxy publishes the service."""
    public_url: str | None = Field(None, pattern=r"^https?://[^\s/?#@<>]+(/[^\s?#<>]*)?$")
    """Where users reach the service, for the links in webhooks."""

    data: Path = Path("cutset-data")
    database_url: SecretStr | None = None
    storage_url: str | None = None
    storage_options: dict[str, Any] = Field({}, repr=False)
    source_roots: Names = ()
    output_roots: Names = ()
    notify_roots: Names = Field((), repr=False)

    scheduler: str | None = None
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    workers: int | None = Field(None, ge=1, le=1024)
    worker_memory: ByteSize | None = Field(None, gt=0)
    shard_imports_from: ByteSize | None = Field(None, gt=0)
    """An edge table that is estimated to need more memory than this is imported in shards."""

    max_upload_bytes: ByteSize = Field(ByteSize(16 * 2**30), gt=0)
    max_json_bytes: ByteSize = Field(ByteSize(64 * 2**20), gt=0)
    max_open_uploads: int = Field(128, gt=0)
    idle_seconds: float = Field(60, gt=0)
    """How long a request's body may stall."""
    max_decompressed_bytes: ByteSize = Field(ByteSize(64 * 2**30), gt=0)
    max_expansion: int = Field(200, gt=0)
    """How many times its own size a compressed file may unpack to."""
    max_vertices: int = Field(500_000_000, gt=0)
    max_id_bytes: ByteSize = Field(ByteSize(2**14), gt=0)
    max_batch_size: int = Field(50_000, gt=0)
    max_batch_bytes: ByteSize = Field(ByteSize(128 * 2**20), gt=0)
    max_queue_length: int = Field(200_000, gt=0)
    max_schedules: int = Field(10_000, gt=0)

    log_format: Literal["json", "text"] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    retries: int = Field(3, ge=0, le=100)
    lease_seconds: float = Field(10, gt=0)
    """How long after the dispatching replica dies another takes over."""
    drain_seconds: float = Field(10, ge=0)
    """How long running work may go on after SIGTERM."""
    stop_seconds: float = Field(10, gt=0)
    """A worker whose task ignores a cancel for this long is restarted."""
    frozen_seconds: float = Field(30, ge=4)
    """A worker that shows no sign of life for this long is replaced."""
    blocked_seconds: float = Field(300, gt=0)
    """An import or a job fails once it has been blocked on its source or its output for this long."""
    checkpoint_seconds: float = Field(0.25, ge=0)
    """A task that takes this long has its answer stored, for a later attempt to reuse."""
    spread_from_seconds: float = Field(10, ge=0)
    """A job that is estimated to take less may run whole on an idle worker's cores, and not fan out."""
    janitor_seconds: float = Field(3600, gt=0)
    """How often the storage is searched for files that no record refers to."""
    orphan_days: float = Field(30, ge=0)
    """How long the files of a graph or a result that has no record at all are kept."""

    @field_validator("allowed_hosts", "source_roots", "output_roots", "notify_roots", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return (
            [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value
        )

    @property
    def read_limits(self) -> ReadLimits:
        return ReadLimits(**{name: getattr(self, name) for name in ReadLimits.model_fields})

    @classmethod
    def load(cls, **given: Any) -> Self:
        """Read the variables, overridden by what is set in `given`. A bad value is a one-line error."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            raise ParameterError(
                f"bad setting CUTSET_{str(first['loc'][0]).upper()}: {first['msg']}"
            ) from None
        except SettingsError as error:
            raise ParameterError(f"bad setting: {error}: it must be JSON") from None


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
