"""The kinds of job. A new one is a module and an entry here."""

from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

from sqlalchemy import Connection

from app.service import building, embedding, importing, refreshing, reranking
from app.service.attempt import Attempt
from app.service.classification import Classify
from app.service.clustering import Cluster
from app.service.coclustering import Cocluster
from app.service.evaluation import Evaluate
from app.service.listing import RankedLists
from app.service.mapping import Map
from app.service.schedule import BUILD, EMBED, REFRESH
from app.store.collections import Collection
from app.store.jobs import Job

# Each lane has its own thread in a worker, so a long job in one never holds up another.
Lane = Literal["ingest", "import", "build", "analysis"]


class Kind(NamedTuple):
    lane: Lane
    # Ends the job itself, in the transaction that stores its last result.
    run: Callable[[Attempt], None]
    # Cleans up after the last failed attempt. The flag says that the data may be at fault.
    give_up: Callable[[Connection, Collection, Job, bool], None] | None = None
    # Whether giving up only means trying again in smaller jobs.
    divisible: Callable[[Job], bool] = lambda _: False


AnyAnalysis = Classify | Cluster | Cocluster | Map | Evaluate | RankedLists

KINDS = {
    EMBED: Kind("ingest", embedding.embed, embedding.give_up, embedding.divisible),
    BUILD: Kind("build", building.build, building.give_up),
    REFRESH: Kind("ingest", refreshing.refresh),
    importing.KIND: Kind("import", importing.run),
    reranking.KIND: Kind("analysis", reranking.run),
    **{analysis.tag(): Kind("analysis", analysis.run) for analysis in get_args(AnyAnalysis)},
}
LANES: dict[Lane, list[str]] = {
    kind.lane: [name for name, other in KINDS.items() if other.lane == kind.lane]
    for kind in KINDS.values()
}
