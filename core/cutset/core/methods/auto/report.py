"""What a run of `auto` says about its choice: the summary's details, a warning, and the table `scales`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from cutset.core.methods.auto.scales import Scale
from cutset.core.methods.auto.search.ladder import Ladder
from cutset.core.methods.auto.significance import DECISIVE_EVIDENCE

NOT_SIGNIFICANT = (
    "these communities are not significant: a random graph with the same degrees would divide as well"
)
_SCALES = pa.schema(
    {
        "resolution": pa.float64(),
        "communities": pa.int64(),
        "modularity": pa.float64(),
        "evidence": pa.float64(),
        "stability": pa.float64(),
        "chosen": pa.bool_(),
    }
)


class Report(NamedTuple):
    details: Mapping[str, Any]
    tables: Mapping[str, pa.Table]
    warnings: list[str]


def report(ladder: Ladder[Any, Any], chosen: Scale) -> Report:
    """Describe the search that ended at the `chosen` scale, and judge whether its communities are real."""
    given = ladder.params.resolution is not None
    scales = sorted({**({} if given else ladder.tried), chosen.resolution: chosen}.values())
    significant = chosen.fit.evidence > DECISIVE_EVIDENCE and not chosen.fit.only_background
    if not significant and chosen.fit.modularity > 0:
        significant = ladder.steps.beats_rewirings(ladder.natural_modularity())
    columns = [
        [scale.resolution for scale in scales],
        [scale.fit.communities for scale in scales],
        [scale.fit.modularity for scale in scales],
        [scale.fit.net_evidence for scale in scales],
        [scale.stability for scale in scales],
        [scale is chosen for scale in scales],
    ]
    return Report(
        {"resolution": chosen.resolution, "significant": significant},
        {"scales": pa.table(columns, schema=_SCALES)},
        [] if significant else [NOT_SIGNIFICANT],
    )
