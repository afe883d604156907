"""The records of inline partitions. Each is stored once, and goes with the last job that names it."""

from collections.abc import Iterable

from sqlalchemy import Connection, exists, select

from cutset.service.admission import EarlierSize
from cutset.service.inline_partitions import InlinePartition
from cutset.service.records.common import chunks
from cutset.service.records.tables import jobs, partitions


def store_partitions(connection: Connection, given: Iterable[InlinePartition]) -> None:
    for chunk in chunks({partition.digest: partition for partition in given}.values()):
        among = partitions.c.digest.in_([partition.digest for partition in chunk])
        stored = set(connection.scalars(select(partitions.c.digest).where(among)))
        if rows := [vars(partition) for partition in chunk if partition.digest not in stored]:
            connection.execute(partitions.insert(), rows)


def partition_content(connection: Connection, digest: str) -> bytes:
    query = select(partitions.c.content).where(partitions.c.digest == digest)
    return bytes(connection.execute(query).scalar_one())


def partition_size(connection: Connection, digest: str) -> EarlierSize:
    query = select(*partitions.c["rows", "unpacked_bytes"]).where(partitions.c.digest == digest)
    rows, unpacked_bytes = connection.execute(query).one()
    return EarlierSize(rows, unpacked_bytes, stored=False)


def delete_unused_partitions(connection: Connection, digests: Iterable[str]) -> None:
    """Delete those of these partitions that no job names."""
    unused = [
        ~exists().where(column == partitions.c.digest)
        for column in (jobs.c.initial_partition, jobs.c.align_to_partition)
    ]
    for chunk in chunks(set(digests)):
        connection.execute(partitions.delete().where(partitions.c.digest.in_(chunk), *unused))
