"""Collections."""

from fastapi import APIRouter, Request

from app.api.models.collections import CollectionInfo, CollectionList, NewCollection, Settings
from app.api.problems import declared
from app.api.routes.parameters import BODY_ERRORS, Name
from app.api.transport import StrictRoute, engine_of
from app.service import collections

router = APIRouter(prefix="/collections", tags=["collections"], route_class=StrictRoute)


@router.post("", status_code=201, responses=declared(409, *BODY_ERRORS))
def create_collection(request: Request, body: NewCollection) -> CollectionInfo:
    """Create a collection. Only its name is needed."""
    return CollectionInfo.of(collections.create(engine_of(request), body.name, body.choices()))


@router.get("")
def list_collections(request: Request) -> CollectionList:
    """All collections, by name."""
    found = collections.describe_all(engine_of(request))
    return CollectionList(items=list(map(CollectionInfo.of, found)))


@router.get("/{name}", responses=declared(404))
def get_collection(request: Request, name: Name) -> CollectionInfo:
    """A collection's settings and counts, and whether it is ready."""
    return CollectionInfo.of(collections.describe(engine_of(request), name))


@router.patch("/{name}", responses=declared(404, *BODY_ERRORS))
def update_collection(request: Request, name: Name, body: Settings) -> CollectionInfo:
    """Change its settings. Searches use the old ones until it is `ready` again."""
    return CollectionInfo.of(collections.change(engine_of(request), name, body.choices()))


@router.delete("/{name}", status_code=204, responses=declared(404))
def delete_collection(request: Request, name: Name) -> None:
    """Delete a collection with all its series."""
    collections.delete(engine_of(request), name)
