"""The model of the import report, which tells the user how a file was read."""

from pydantic import BaseModel, ConfigDict, Field


class ImportReport(BaseModel):
    """How a file became a graph."""

    model_config = ConfigDict(frozen=True)

    filename: str
    format: str
    compression: str | None = None
    encoding: str | None = None
    delimiter: str | None = Field(default=None, description="A space stands for any run of spaces and tabs.")
    header: bool | None = Field(default=None, description="Whether a table's first row named its columns.")
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    ignored_columns: list[str] = []
    column_choice: str | None = Field(
        default=None,
        description="Which columns were used, if there was a choice.",
    )
    vertices: int
    edges: int = Field(description="Distinct edges after merging, loops included.")
    directed: bool
    bipartite: bool
    row_vertices: int | None = Field(
        default=None, description="In a bipartite graph, how many vertices are rows."
    )
    weighted: bool
    signed: bool = Field(default=False, description="Whether any edge has a negative weight.")
    loops: int
    isolated_vertices: int
    components: int = Field(description="Connected components, ignoring direction.")
    largest_component: int = Field(description="The vertices in the largest component.")
    rows: int = Field(description="The edge records read, apart from the filtered and the bad.")
    merged_rows: int = Field(description="Rows folded into another row of the same edge.")
    zero_weight_rows: int = Field(description="Rows that gave vertices but no edge.")
    skipped_lines: int = Field(default=0, description="Titles, comments and empty rows in a table.")
    filtered_rows: int = Field(
        default=0, description="Rows outside `where` or the window, apart from those in skipped parts."
    )
    skipped_parts: int = Field(default=0, description="Files of a table that can hold no chosen row.")
    bad_rows: int = Field(default=0, description="Rows that `skip_bad_rows` left out.")
    hubs: int = Field(default=0, description="Vertices that `max_degree` dropped.")
    hub_rows: int = Field(default=0, description="Rows that were dropped with those vertices.")
    vertex_attributes: list[str] = []
    warnings: list[str] = Field(
        default=[], description="What may not be as meant, with the option that changes it."
    )
    notes: list[str] = Field(default=[], description="Other decisions that were taken from the file.")
