"""Runs migrations on the connection that `app.store.migrate` has opened and locked."""

from alembic import context

from app.store.tables import schema

context.configure(
    connection=context.config.attributes["connection"], target_metadata=schema, render_as_batch=True
)
context.run_migrations()
