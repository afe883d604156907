"""An index of labels, which triggers keep in step with the records."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_LABELLED = ("graphs", "batches", "jobs", "schedules", "schedule_runs")


def upgrade() -> None:
    op.create_table(
        "label_index",
        sa.Column("kind", sa.String(), primary_key=True),
        sa.Column("serial", sa.BigInteger(), primary_key=True),
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("value", sa.String(), nullable=False),
    )
    op.create_index("records_by_label", "label_index", ["kind", "key", "value", "serial"], unique=True)
    sqlite = op.get_bind().dialect.name == "sqlite"
    each = "json_each" if sqlite else "json_each_text"
    for table in _LABELLED:
        insert = f"INSERT INTO label_index SELECT '{table}',"
        add = f"{insert} NEW.serial, key, value FROM {each}(NEW.labels);"
        remove = f"DELETE FROM label_index WHERE kind = '{table}' AND serial = OLD.serial;"
        for name, event, body in (
            (f"{table}_labels_added", "INSERT", add),
            (f"{table}_labels_changed", "UPDATE OF labels", f"{remove} {add}"),
            (f"{table}_labels_removed", "DELETE", remove),
        ):
            trigger = f"CREATE TRIGGER {name} AFTER {event} ON {table} FOR EACH ROW"
            if sqlite:
                op.execute(f"{trigger} BEGIN {body} END")
            else:
                code = f"$$ BEGIN {body} RETURN NULL; END $$"
                op.execute(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS {code}")
                op.execute(f"{trigger} EXECUTE FUNCTION {name}()")
        op.execute(f"{insert} serial, key, value FROM {table}, {each}({table}.labels)")
