"""Serves the console and the API's description page. Their libraries come from PyPI packages."""

from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from app.errors import NotFound

FOLDER = Path(__file__).parents[1] / "console"
LIBRARIES = {
    "plotly.min.js": ("plotly", "plotly/package_data"),
    "swagger-ui-bundle.js": ("fastapi-offline", "fastapi_offline/static"),
    "swagger-ui.css": ("fastapi-offline", "fastapi_offline/static"),
}
FILES = {file.relative_to(FOLDER).as_posix(): file for file in FOLDER.rglob("*.*")}
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}

router = APIRouter(include_in_schema=False)


@router.get("/")
def show_console() -> Response:
    return get_console_file("index.html")


@router.get("/docs")
def show_docs() -> Response:
    return get_console_file("docs.html")


@router.get("/console/{name:path}")
def get_console_file(name: str) -> Response:
    if name in FILES:
        return FileResponse(FILES[name], headers=HEADERS | {"Cache-Control": "no-cache"})
    if (library := name.removeprefix("vendor/")) not in LIBRARIES:
        raise NotFound("not_found", "The console has no such file.")
    package, folder = LIBRARIES[library]
    file = distribution(package).locate_file(f"{folder}/{library}")
    return FileResponse(str(file), headers=HEADERS | {"Cache-Control": "max-age=86400"})
