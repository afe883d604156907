"""One record for each inline partition, whether `shards` was chosen, and more of each graph's size."""

from hashlib import sha256
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("graphs", sa.Column("size_details", sa.JSON(none_as_null=True)))
    op.add_column("jobs", sa.Column("shards_chosen", sa.Boolean()))
    partitions = op.create_table(
        "partitions",
        sa.Column("digest", sa.String(), primary_key=True),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("unpacked_bytes", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    connection, stored = op.get_bind(), set[str]()
    for old in ("initial", "align_to"):
        new = f"{old}_partition"
        op.add_column("jobs", sa.Column(new, sa.String()))
        jobs = sa.table("jobs", sa.column("serial"), sa.column(old, sa.JSON), sa.column(new))
        for serial in connection.scalars(sa.select(jobs.c.serial).where(jobs.c[old].is_not(None))).all():
            this = jobs.c.serial == serial
            columns = connection.execute(sa.select(jobs.c[old]).where(this)).scalar_one()
            if old == "initial":
                # A start has no use for its stable ids, which were not checked and may not fit 64 bits.
                columns = {
                    name: columns[name] for name in columns if name not in ("stable_id", "next_stable_id")
                }
            record = _packed(pa.table(columns))
            if record["digest"] not in stored:
                stored.add(record["digest"])
                connection.execute(partitions.insert(), record)
            connection.execute(jobs.update().where(this).values({new: record["digest"], old: sa.null()}))
        op.drop_column("jobs", old)
        op.create_index(f"jobs_by_{new}", "jobs", [new])


def _packed(table: pa.Table) -> dict[str, Any]:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as file:
        file.write_table(table)
    content = sink.getvalue().to_pybytes()
    digest = sha256(content).hexdigest()
    return {"digest": digest, "rows": len(table), "unpacked_bytes": table.nbytes, "content": content}
