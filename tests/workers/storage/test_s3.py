"""S3 with the credentials that are limited to a prefix."""

import json
from contextlib import closing
from uuid import uuid4

import pytest
import s3fs
from fastapi.testclient import TestClient

from cutset.service.app import create_app
from cutset.service.backend import open_store
from cutset.service.settings import Settings
from cutset.workers.storage.store import Store
from tests.harness import only_on, ring
from tests.support import as_csv

pytestmark = only_on("postgresql-s3")

BUCKET = "arn:aws:s3:::cutset-test"


def rule(effect, actions, resource):
    principal = "arn:aws:iam::000000000000:user/limited"
    names = [f"s3:{name}" for name in actions.split()]
    return {"Effect": effect, "Principal": principal, "Action": names, "Resource": resource}


RULES = [
    # SeaweedFS takes a listing's prefix for its resource, and has actions of its own for multipart uploads.
    rule("Allow", "*", f"{BUCKET}/limited/*"),
    rule("Allow", "ListBucketMultipartUploads", BUCKET),
    rule("Deny", "DeleteObject", f"{BUCKET}/limited/kept/*"),
    rule("Deny", "PutObject CreateMultipartUpload DeleteObject", f"{BUCKET}/limited/frozen/*"),
]


def limited(settings, folder="limited"):
    policy = json.dumps({"Version": "2012-10-17", "Statement": RULES})
    s3fs.S3FileSystem(**settings["storage_options"]).call_s3(
        "put_bucket_policy", Bucket="cutset-test", Policy=policy
    )
    options = settings["storage_options"] | {"key": "limited", "secret": "limited"}
    return settings | {"storage_url": f"s3://cutset-test/{folder}/{uuid4().hex}", "storage_options": options}


def test_a_service_needs_only_its_prefix(launcher, settings):
    own = limited(settings)
    with pytest.raises(PermissionError):
        Store("s3://cutset-test/other", own["storage_options"]).write("a", b"1")
    beside = f"{own['storage_url']}-files"
    service = launcher.serve(
        workers=1, shard_imports_from="1MB", source_roots=beside, output_roots=beside, **own
    )
    assert service.get("/readyz")["ready"]
    Store(beside, own["storage_options"]).write("in.csv", as_csv(ring(4000)).encode())
    assert service.post("/v1/graphs?wait=100", {"source": f"{beside}/in.csv"})["vertices"] == 24_000
    job = service.run(service.upload(), method="leiden", output=f"{beside}/out.csv")
    assert len(set(service.labels(job).values())) == 2
    assert Store(beside, own["storage_options"]).read("out.csv").count(b"\n") == 7
    for graph in service.get("/v1/graphs")["items"]:
        assert service.http.delete(f"/v1/graphs/{graph['id']}?cascade=true").status_code == 204
    assert service.files() == set() and '"warning"' not in service.log.read_text()


def test_a_refused_delete_is_logged(settings, caplog):
    store = open_store(Settings(**limited(settings, "limited/kept")))
    store.write("results/a/file", b"1")
    assert store.discard(["results/a", "results/none"]) == ["results/a"]
    assert f"cannot remove {store.root}/results/a" in caplog.text


def test_storage_that_can_only_be_read_is_not_ready(settings):
    frozen = limited(settings, "limited/frozen")
    create_app(Settings(**settings | {"storage_url": frozen["storage_url"]})).state.backend.close()
    app = create_app(Settings(**frozen))
    with closing(app.state.backend):
        checks = TestClient(app, base_url="http://127.0.0.1").get("/readyz").json()["checks"]
    assert checks["storage"] == "it cannot be written"
