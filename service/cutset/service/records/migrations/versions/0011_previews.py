"""Graphs that are previews: when each expires, and its file's first rows."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("graphs", sa.Column("expires_at", sa.DateTime()))
    op.add_column("graphs", sa.Column("first_rows", sa.JSON()))
    expires = sa.text("expires_at IS NOT NULL")
    op.create_index(
        "graphs_by_expiry", "graphs", ["expires_at"], sqlite_where=expires, postgresql_where=expires
    )
