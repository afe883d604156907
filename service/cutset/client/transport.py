"""Requests that are retried when that is safe, and problems raised as errors."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from time import monotonic, sleep
from typing import IO, Any
from uuid import uuid4

import httpx

from cutset.api.jobs import Job
from cutset.core.errors import CutsetError, ParameterError
from cutset.io.read.syntax.times import written

RETRIED_STATUSES = (408, 429, 502, 503, 504)


class ServiceError(CutsetError):
    """The service refused a request or could not be reached, in which case `status` is None.

    `code` is the service's code for the error, or `unreachable` if no whole answer arrived.
    """

    code = "unreachable"

    def __init__(self, message: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code or (self.code if status is None else CutsetError.code)


class JobFailed(ServiceError):
    """A job that was waited for failed or was cancelled. `code` is its `error_code`, or `cancelled`."""

    def __init__(self, job: Job) -> None:
        message = f"{job.id} was cancelled" if job.error is None else f"{job.id} failed: {job.error}"
        super().__init__(message, code=job.error_code or job.state)
        self.job = job


class _TruncatedResponse(ServiceError):
    """A response's body ended early."""


class Transport:
    def __init__(self, url: str, token: str | None, patience: float) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise ParameterError(f"the service's URL must be like http://127.0.0.1:8000, not {url!r}")
        if token is not None and not (token.isascii() and token.isprintable()):
            raise ParameterError("a token is printable ASCII text")
        self.url = url
        self._patience = patience
        self._reached = False
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(300, connect=10),
            # A proxy cannot reach this machine's loopback, and would be shown the token.
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
            # Loading the certificate authorities takes longer than a small job does.
            verify=address.scheme == "https",
        )

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def stream(
        self, method: str, path: str, *, body: Callable[[], dict[str, Any]] = dict, **options: Any
    ) -> Iterator[httpx.Response]:
        """Yield a successful response whose body is still to be read. `body` is called for each try."""
        response = self._send(method, path, body, options, stream=True)
        try:
            yield response
        except httpx.TransportError as error:
            raise _TruncatedResponse(f"the download from {self.url} was cut short: {error}") from error
        finally:
            response.close()

    def download(self, path: str, file: IO[bytes], **options: Any) -> None:
        """Fill a file with a response's body, starting again if it is cut short."""
        deadline, pause = None, 0.1
        while True:
            file.seek(0)
            file.truncate()
            try:
                with self.stream("GET", path, **options) as response:
                    for chunk in response.iter_bytes():
                        file.write(chunk)
                return
            except _TruncatedResponse:
                deadline = deadline or monotonic() + self._patience
                if monotonic() + pause > deadline:
                    raise
            sleep(pause)
            pause = min(2 * pause, 2)

    def request(
        self, method: str, path: str, *, body: Callable[[], dict[str, Any]] = dict, **options: Any
    ) -> httpx.Response:
        """Send a request, and return its whole response.

        Besides httpx's options it takes an idempotency `key`, error statuses to `accept`, and `retry=False`.
        """
        return self._send(method, path, body, options, stream=False)

    def _send(
        self,
        method: str,
        path: str,
        body: Callable[[], dict[str, Any]],
        options: dict[str, Any],
        *,
        stream: bool,
    ) -> httpx.Response:
        # One key for all tries, so that a request whose answer was lost creates nothing twice.
        headers = {"Idempotency-Key": options.pop("key", None) or uuid4().hex} if method == "POST" else {}
        accepted, patience = [*options.pop("accept", ())], self._patience * options.pop("retry", True)
        if "json" in options:
            headers["Content-Type"], options["content"] = "application/json", _as_json(options.pop("json"))
        params = {name: value for name, value in options.pop("params", {}).items() if value is not None}
        deadline, pause = None, 0.1
        while True:
            content = body()
            sent = {**headers, **content.pop("headers", {})}
            request = self._http.build_request(
                method, path, headers=sent, params=params, **options, **content
            )
            try:
                response = self._http.send(request, stream=stream)
                self._reached = True
                if response.is_success or response.status_code in accepted:
                    return response
                error = _response_error(response)
                if response.status_code not in RETRIED_STATUSES:
                    raise error
                after = response.headers.get("retry-after", "")
                pause = max(pause, int(after) if after.isdecimal() else 0)
            except httpx.TransportError as cause:
                error = ServiceError(f"cannot reach the service at {self.url}: {cause}")
                if not self._reached and isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
                    raise ServiceError(f"{error}. Is `cutset serve` running?") from cause
            deadline = deadline or monotonic() + patience
            if monotonic() + pause > deadline:
                raise error
            if method == "DELETE":
                # The try whose answer was lost may have done the work.
                accepted.append(404)
            sleep(pause)
            pause = min(2 * pause, 2)


def _as_json(body: Any) -> bytes:
    def plain(value: Any) -> Any:
        # Parameters may hold NumPy numbers and arrays, such as a grid made with `linspace`.
        if hasattr(value, "tolist"):
            return value.tolist()
        if isinstance(value, date | timedelta):
            return written(value)
        return dict(value) if isinstance(value, Mapping) else list(value)

    try:
        return json.dumps(body, default=plain, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise ParameterError(f"the request holds a value that JSON cannot: {error}") from None


def _response_error(response: httpx.Response) -> ServiceError:
    response.read()
    try:
        problem = response.json()
        return ServiceError(str(problem["detail"]), response.status_code, problem.get("code"))
    except (ValueError, KeyError, TypeError):
        detail = f"{response.request.url} answered {response.status_code} {response.reason_phrase}"
        return ServiceError(detail, response.status_code)
