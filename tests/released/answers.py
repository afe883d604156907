"""Turning responses into plain values, and comparing them with those that a release gave.

The script that writes a fixture imports this too, so it must import nothing of Cutset.
"""

import csv
import io
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

WAIT_SECONDS = 120


def ask(http, method, path, body=None):
    """Make a request, and return its status, media type and decoded content."""
    response = http.request(method, path, json=body)
    media_type = response.headers["content-type"].partition(";")[0]
    return {"status": response.status_code, "type": media_type, "content": _decode(response, media_type)}


def _decode(response, media_type):
    if media_type.endswith("json"):
        return response.json()
    if media_type.endswith("parquet"):
        return parquet_columns(response.content)
    if media_type.endswith("csv"):
        return list(csv.DictReader(io.StringIO(response.text)))
    if media_type.endswith("tar"):
        with tarfile.open(fileobj=io.BytesIO(response.content)) as archive:
            return {member.name: parquet_columns(archive.extractfile(member).read()) for member in archive}
    # A picture's bytes depend on matplotlib's version, so only its status and type are kept.
    return None if media_type.startswith("image/") else response.text


def parquet_columns(content):
    table = pq.read_table(pa.BufferReader(content))
    return {
        name: {"type": str(table[name].type), "values": table[name].to_pylist()}
        for name in table.schema.names
    }


def outcome(http, job_id):
    """Wait for a job to succeed, and return what another run of it must give too."""
    job = http.get(f"/v1/jobs/{job_id}", params={"wait": WAIT_SECONDS}).json()
    assert job["state"] == "succeeded", job
    result = f"/v1/jobs/{job_id}/result"
    found = {name: job["summary"][name] for name in ("communities", "modularity", "cut", "alignment")}
    found["assignments"] = ask(http, "GET", f"{result}/assignments?format=parquet")
    if found["alignment"]:
        found |= {name: ask(http, "GET", f"{result}/tables/{name}") for name in ("changes", "moved")}
    return found


def differences(given, expected, place=""):
    """Yield each place where `given` is not as `expected`. It may have more fields, and other round-off."""
    if isinstance(expected, dict) and isinstance(given, dict):
        for name, value in expected.items():
            yield from differences(given.get(name, "(missing)"), value, f"{place} / {name}")
    elif isinstance(expected, list) and isinstance(given, list) and len(given) == len(expected):
        for number, pair in enumerate(zip(given, expected, strict=True)):
            yield from differences(*pair, f"{place} / {number}")
    elif given != (
        pytest.approx(expected, rel=1e-9, nan_ok=True) if isinstance(expected, float) else expected
    ):
        yield f"{place}: {given!r:.200}, but the release gave {expected!r:.200}"
