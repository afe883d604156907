"""Whether a graph has negative weights."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("graphs", sa.Column("signed", sa.Boolean()))
    graphs = sa.table("graphs", sa.column("state"), sa.column("signed", sa.Boolean()))
    op.execute(graphs.update().where(graphs.c.state == "ready").values(signed=False))
