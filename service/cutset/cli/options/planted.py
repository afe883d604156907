"""The options that describe a planted graph, for `generate` and `evaluate`."""

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

if TYPE_CHECKING:
    from cutset.core.planted import GraphModel


def _lfr_option(text: str, default: int) -> Any:
    return Option(help=f"LFR: {text}  [default: {default}]")


@dataclass(frozen=True)
class PlantedOptions:
    """Every option but `model` and `seed` is a field of a model, whose own default applies if it is None."""

    model: Annotated[
        Literal["planted", "lfr"],
        Option(help="Equal groups and degrees, or LFR's power laws of both."),
    ] = "planted"
    vertices: Annotated[
        int | None, Option(min=1, help="How many vertices.  [default: 128, or 1000 for LFR]")
    ] = None
    groups: Annotated[
        int | None, Option(min=1, help="How many groups, of sizes as equal as can be.  [default: 4]")
    ] = None
    degree: Annotated[
        float | None,
        Option(min=0, help="The mean degree, or out-degree if directed.  [default: 16, or 20 for LFR]"),
    ] = None
    directed: Annotated[bool | None, Option("--directed", help="Draw arcs instead of edges.")] = None
    max_degree: Annotated[int | None, _lfr_option("the greatest degree.", 50)] = None
    degree_exponent: Annotated[float | None, _lfr_option("how fast higher degrees get rarer.", 2)] = None
    size_exponent: Annotated[float | None, _lfr_option("how fast larger groups get rarer.", 1)] = None
    min_size: Annotated[int | None, _lfr_option("the least size of a group.", 20)] = None
    max_size: Annotated[int | None, _lfr_option("the greatest size of a group.", 100)] = None
    overlapping: Annotated[int | None, _lfr_option("how many vertices are in several groups.", 0)] = None
    communities_each: Annotated[int | None, _lfr_option("how many groups each of those is in.", 2)] = None
    seed: Annotated[int, Option(min=0, help="The same seed gives the same graph.")] = 0

    def with_mixing(self, mixing: float) -> "GraphModel":
        from cutset.core.planted import mixing_to_z_out

        if self.model == "lfr":
            return self._build(mixing=mixing)
        return self._build(z_out=mixing_to_z_out(mixing, self.mean_degree))

    def with_z_out(self, z_out: float) -> "GraphModel":
        from cutset.core.errors import ParameterError

        if self.model == "lfr":
            raise ParameterError("the degrees of an LFR graph vary, so it takes --mixing and not --z-out")
        return self._build(z_out=z_out)

    @property
    def mean_degree(self) -> float:
        degree: float = self._model_class().degree if self.degree is None else self.degree
        return degree

    def _build(self, **mixing: float) -> "GraphModel":
        from cutset.core.errors import ParameterError

        given = {name: value for name, value in asdict(self).items() if value is not None}
        del given["model"], given["seed"]
        if foreign := sorted(given.keys() - {field.name for field in fields(self._model_class())}):
            other = "planted" if self.model == "lfr" else "lfr"
            raise ParameterError(f"--{foreign[0].replace('_', '-')} is only for --model {other}")
        model: GraphModel = self._model_class()(**given, **mixing)
        return model

    def _model_class(self) -> Any:
        from cutset.core.lfr import LFRModel
        from cutset.core.planted import PlantedModel

        return LFRModel if self.model == "lfr" else PlantedModel
