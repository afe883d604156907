"""The web pages and the API's reference. They are public and hold no data: their scripts call /v1."""

from functools import cache
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import JSONResponse

from cutset.api.batches import BatchSpec
from cutset.api.common import LABEL_KEY
from cutset.api.errors import NotFound
from cutset.api.jobs import JobSpec
from cutset.api.schedules import ScheduleSpec
from cutset.core.methods.registry import DEFAULT_METHOD
from cutset.io import ReadOptions
from cutset.io.read.sources.non_graph_names import LABELS, PROSE
from cutset.io.write.workbook import MAX_ROWS
from cutset.plots.style import PALETTE
from cutset.service.http.path_prefix import base_of
from cutset.service.http.request_checks import DOCS_ASSETS, PAGE_ASSETS

router = APIRouter(include_in_schema=False)

POLICY = "; ".join(
    (
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "connect-src 'self'",
        # Pictures are fetched with the token, and shown from memory.
        "img-src 'self' blob:",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        # The browser then refuses to parse any string as markup.
        "require-trusted-types-for 'script'",
        "trusted-types 'none'",
    )
)
_HEADERS = {"Content-Security-Policy": POLICY, "Cache-Control": "no-cache", "Referrer-Policy": "same-origin"}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOLDER = Path(__file__).parent.parent / "pages"
_FILES = {
    path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES
}


@router.get("/")
def home(request: Request) -> Response:
    # At /prefix with no final slash, a relative link would lead out of the prefix.
    base = base_of(request.scope) or "."
    page = _FILES["index.html"].read_text(encoding="utf-8").replace('="./', f'="{base}/')
    return Response(page, media_type=_MEDIA_TYPES[".html"], headers=_HEADERS)


@router.get("/docs")
def get_reference() -> Response:
    """Its links are relative, so it works behind any proxy."""
    return get_swagger_ui_html(
        title="Cutset - Swagger UI",
        openapi_url="./openapi.json?relative=true",
        swagger_js_url=f".{DOCS_ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f".{DOCS_ASSETS}/swagger-ui.css",
        swagger_favicon_url=f".{DOCS_ASSETS}/favicon.png",
        # Swagger UI would otherwise show a badge from its makers' site.
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get("/openapi.json")
def get_schema(request: Request, relative: bool = False) -> Response:
    base = "." if relative else base_of(request.scope)
    return JSONResponse(request.app.openapi() | ({"servers": [{"url": base}]} if base else {}))


@router.get(f"{PAGE_ASSETS}/constants.json")
@cache
def get_constants() -> dict[str, Any]:
    """Give the scripts what is defined in Python."""
    return {
        "default_method": DEFAULT_METHOD,
        "read_options": ReadOptions.model_json_schema(),
        "not_graphs": [LABELS.pattern, PROSE.pattern],
        "label_key": LABEL_KEY,
        "job": JobSpec.model_json_schema(),
        "batch": BatchSpec.model_json_schema(),
        "schedule": ScheduleSpec.model_json_schema(),
        "palette": PALETTE,
        "excel_rows": MAX_ROWS,
    }


@router.get(f"{PAGE_ASSETS}/{{name:path}}")
def get_file(name: str) -> Response:
    if name not in _FILES:
        raise NotFound(f"the pages have no file {name!r}")
    path = _FILES[name]
    return Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix], headers=_HEADERS)
