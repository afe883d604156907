"""s3fs, made to work with credentials that are limited to a prefix, and to report a refused delete."""

from typing import Any

from s3fs import S3FileSystem


class S3(S3FileSystem):  # type: ignore[misc]
    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        """S3 has no folders. s3fs would look for the bucket, and create it if it may not see it."""

    async def _call_s3(self, method: str, *arguments: Any, **request: Any) -> Any:
        try:
            reply = await super()._call_s3(method, *arguments, **request)
        except PermissionError:
            if method == "delete_objects":
                return await self._delete_each(request["Bucket"], request["Delete"]["Objects"])
            # To credentials that may not list the whole bucket, S3 reports a missing key as a forbidden one.
            if method in ("get_object", "head_object") and await self._lacks(
                request["Bucket"], request["Key"]
            ):
                raise FileNotFoundError(f"{request['Bucket']}/{request['Key']}") from None
            raise
        # A bulk delete succeeds even if it refuses every key, and s3fs does not look at the refusals.
        if method == "delete_objects":
            await self._delete_each(request["Bucket"], reply.get("Errors", ()))
        return reply

    async def _delete_each(self, bucket: str, objects: list[dict[str, str]]) -> dict[str, Any]:
        for item in objects:
            await super()._call_s3("delete_object", Bucket=bucket, Key=item["Key"])
        return {}

    async def _lacks(self, bucket: str, key: str) -> bool:
        listing = await super()._call_s3("list_objects_v2", Bucket=bucket, Prefix=key, MaxKeys=1)
        return all(item["Key"] != key for item in listing.get("Contents", ()))
