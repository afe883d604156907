"""Runs revisions inside the write transaction of `Database.migrate`, so that replicas take turns."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
