"""The multipart uploads that killed writers leave in S3. They take room, and are not listed as files."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from cutset.workers.storage.store import S3_SCHEMES, locate


@dataclass(frozen=True)
class UnfinishedFile:
    url: str
    started: float | None
    """Some servers do not say."""
    upload_id: str
    _abort: Callable[[], object]

    def abort(self) -> None:
        with suppress(FileNotFoundError):
            self._abort()


def unfinished_files(root: str, options: Mapping[str, Any]) -> Iterator[UnfinishedFile]:
    """Yield the files under `root` that were begun and are not whole, including those still being written."""
    if not root.startswith(S3_SCHEMES):
        return
    filesystem, path = locate(root, options)
    bucket, _, prefix = path.partition("/")
    page: dict[str, str] = {}
    while True:
        reply = filesystem.call_s3(
            "list_multipart_uploads", Bucket=bucket, Prefix=prefix and f"{prefix}/", **page
        )
        for upload in reply.get("Uploads", ()):
            key, upload_id = upload["Key"].lstrip("/"), upload["UploadId"]
            started = upload["Initiated"].timestamp() if "Initiated" in upload else None
            url = f"{root.partition('://')[0]}://{bucket}/{key}"
            yield UnfinishedFile(
                url, started, upload_id, partial(filesystem.abort_mpu, bucket, key, upload_id)
            )
        if not reply.get("IsTruncated"):
            return
        page = {
            name: reply[f"Next{name}"] for name in ("KeyMarker", "UploadIdMarker") if f"Next{name}" in reply
        }
