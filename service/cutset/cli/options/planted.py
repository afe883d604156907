"""The options that describe a planted graph, for `generate` and `evaluate`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from cutset.core.planted import PlantedModel


@dataclass(frozen=True)
class PlantedOptions:
    vertices: Annotated[int, Option(min=1, help="How many vertices.")] = 128
    groups: Annotated[int, Option(min=1, help="How many groups, of sizes as equal as can be.")] = 4
    degree: Annotated[float, Option(min=0, help="The mean degree, or out-degree if directed.")] = 16.0
    directed: Annotated[bool, Option("--directed", help="Draw arcs instead of edges.")] = False
    seed: Annotated[int, Option(min=0, help="The same seed gives the same graph.")] = 0

    def model(self, z_out: float) -> "PlantedModel":
        from cutset.core.planted import PlantedModel

        return PlantedModel(
            vertices=self.vertices,
            groups=self.groups,
            degree=self.degree,
            z_out=z_out,
            directed=self.directed,
        )
