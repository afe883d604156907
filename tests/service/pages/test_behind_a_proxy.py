"""The pages, the reference, links and the client, through a proxy that adds a path prefix."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from cutset.client import Client
from cutset.service.app import create_app
from cutset.service.settings import Settings
from tests.harness import PATIENCE
from tests.support import BARBELL, as_csv

PREFIX = "/tools/cutset"


@pytest.fixture(
    params=[{"X-Forwarded-Prefix": PREFIX}, {"X-Forwarded-For": "127.0.0.1"}], ids=["named", "unnamed"]
)
def proxy(service, request):
    """Yield the service's public URL. Asking for anything outside it fails the test."""
    strays = []

    class Forward(BaseHTTPRequestHandler):
        def do_GET(self):
            if not f"{self.path}/".startswith(f"{PREFIX}/"):
                strays.append(self.path)
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers.get("Transfer-Encoding") == "chunked":
                del self.headers["Transfer-Encoding"]
                while size := int(self.rfile.readline(), 16):
                    body += self.rfile.read(size + 2)[:-2]
                self.rfile.readline()
            headers = {**self.headers, **request.param}
            reply = service.http.request(
                self.command, self.path.removeprefix(PREFIX), headers=headers, content=body
            )
            self.send_response_only(reply.status_code)
            for name, value in reply.headers.items():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.content)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{PREFIX}", "X-Forwarded-Prefix" in request.param
        server.shutdown()
    assert strays == []


def test_the_pages_and_the_reference_work(browser, proxy):
    url, named = proxy
    with browser.new_context() as context:
        page = context.new_page()
        # Only a service that knows its prefix can do without the final slash.
        page.goto(url if named else f"{url}/")
        file = {"name": "graph.csv", "mimeType": "text/csv", "buffer": as_csv(BARBELL).encode()}
        page.locator("input[type=file]").set_input_files(file)
        page.get_by_role("button", name="Run").click()
        page.get_by_role("tab", name="Graph").click()
        page.get_by_alt_text("The graph coloured").evaluate(
            "image => image.decode()", timeout=1000 * PATIENCE
        )
        page.get_by_text("Download", exact=True).click()
        with page.expect_download() as saved:
            page.get_by_role("link", name="Parquet").click()
        assert saved.value.path().read_bytes().startswith(b"PAR1")
        page.get_by_role("link", name="API", exact=True).click()
        page.locator("[data-path='/healthz']").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".request-url pre")).to_have_text(f"{url}/healthz")
        expect(page.locator(".live-responses-table")).to_contain_text('"ok"')


def test_links_and_the_client_stay_under_the_prefix(proxy):
    url, _ = proxy
    with Client(url) as client, httpx.Client(trust_env=False) as http:
        graph = client.add_graph(dict(zip(("source", "target"), zip(*BARBELL, strict=True), strict=True)))
        assert client.partition(graph, method="leiden").summary.communities == 2
        schedule = client.create_schedule(cron="@yearly", graph=graph.id, method="leiden").id
        run = http.post(f"{url}/v1/schedules/{schedule}/run")
        job = f"{url}/v1/jobs/{run.json()['job']}"
        assert run.url.join(run.headers["location"]) == job
        http.get(job, params={"wait": PATIENCE}, timeout=PATIENCE)
        latest = http.get(f"{url}/v1/schedules/{schedule}/result")
        assert latest.url.join(latest.headers["content-location"]) == f"{job}/result"
        assert http.get(f"{url}/v1/jobs/", follow_redirects=True).url == f"{url}/v1/jobs"
        schema = http.get(f"{url}/openapi.json")
        assert str(schema.url.join(schema.json()["servers"][0]["url"])).rstrip("/") == url


@pytest.mark.parametrize(
    ("setting", "header", "path", "link"),
    [
        (PREFIX, None, PREFIX, PREFIX),
        (f"{PREFIX}/", "/other", "", PREFIX),
        ("/", "/other", "", ""),
        ("", None, "", ""),
        ("", "//pages.test", "", ".."),
        ("", '/"><b>', "", ".."),
    ],
)
def test_the_setting_goes_before_the_header_which_must_be_a_plain_path(tmp_path, setting, header, path, link):
    app = create_app(Settings(data=tmp_path, path_prefix=setting))
    http = TestClient(
        app, base_url="http://127.0.0.1", headers={"X-Forwarded-Prefix": header} if header else {}
    )
    created = http.post(f"{path}/v1/graphs", content=as_csv(BARBELL))
    assert created.headers["location"] == f"{link}/v1/graphs/{created.json()['id']}"
    app.state.backend.close()
