"""The models of /v1/jobs/{id}/result: a result's rows, and what else it holds."""

from pydantic import BaseModel, ConfigDict, Field


class Assignment(BaseModel):
    model_config = ConfigDict(extra="allow")

    vertex: int | str
    community: int


class Contents(BaseModel):
    columns: list[str] = Field(description="The further values per vertex, for `column`.")
    attributes: list[str] = Field(
        [], description="The graph's vertex attributes, which `column` takes too. `all` leaves them out."
    )
    tables: list[str]
    tables_on_request: list[str] = Field(
        [], description="Further tables that are computed when first asked for, such as `memberships`."
    )


class Plot(BaseModel):
    kind: str
    description: str
