"""Discovery of methods, and a look at what they make of a series."""

from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response

from app.api.models.base import SeriesId
from app.api.models.inspection import MethodInfo, Methods, SeriesPersistence, SeriesVector
from app.api.problems import declared
from app.api.routes.parameters import PNG, Name, spec_from_text
from app.api.transport import StrictRoute, engine_of, reply
from app.methods.learn.classifiers import EveryClassifier
from app.methods.learn.clusterers import EveryClusterer
from app.methods.metrics import EveryMetric
from app.methods.presets import PRESETS
from app.methods.rerank import Method
from app.methods.views import EveryView, ImageView
from app.methods.views.image import SHORT_NAMES
from app.service import inspection, picturing

router = APIRouter(tags=["methods"], route_class=StrictRoute)
Id = Annotated[SeriesId, Query(examples=["a"])]
FAMILIES = {
    "views": EveryView,
    "rerankers": Method,
    "metrics": EveryMetric,
    "classifiers": EveryClassifier,
    "clusterers": EveryClusterer,
}


@router.get("/methods")
def list_methods() -> Methods:
    """Every preset, view, re-ranker, metric, classifier and clusterer, with its parameters."""
    listed = {name: list(map(MethodInfo.of, get_args(union))) for name, union in FAMILIES.items()}
    return Methods(presets=list(PRESETS.values()), backbones=SHORT_NAMES, **listed)


@router.get(
    "/collections/{name}/image", response_class=Response, responses={200: PNG, **declared(404, 409)}
)
def get_image(
    request: Request,
    name: Name,
    id: Id,
    view: Annotated[
        str | None, Query(max_length=2000, description="An image view's kind, or its JSON.")
    ] = None,
) -> Response:
    """A series as an image view draws it. By default that is the collection's first one."""
    spec = spec_from_text(ImageView, "kind", "view", view) if view else None
    wanted = spec.kind if spec and spec.model_fields_set == {"kind"} else spec
    return Response(inspection.png(engine_of(request), name, id, wanted), media_type="image/png")


@router.get(
    "/collections/{name}/rhythm",
    response_class=Response,
    responses={200: PNG, **declared(404, 409)},
)
def get_rhythm(request: Request, name: Name, id: Id) -> Response:
    """A series' visual rhythm for people: in colour, with its rows, scales and times named."""
    return Response(picturing.of_rhythm(engine_of(request), name, id), media_type="image/png")


@router.get(
    "/collections/{name}/persistence", response_model=SeriesPersistence, responses=declared(404)
)
def get_persistence(
    request: Request,
    name: Name,
    id: Id,
    landscapes: Annotated[int, Query(ge=1, le=20)] = 5,
    infinite_bar: bool = True,
) -> Response:
    """The persistence diagram of each of a series' channels, and the curves that follow from it."""
    channels = inspection.persistence(engine_of(request), name, id, landscapes, infinite_bar)
    return reply({"channels": channels})


@router.get("/collections/{name}/vector", responses=declared(404, 409))
def get_vector(request: Request, name: Name, id: Id) -> SeriesVector:
    """The vector that the collection's views make of a series. It changes with each new fit."""
    return SeriesVector(vector=inspection.vector(engine_of(request), name, id).tolist())
