"""Alembic's entry into these migrations."""

from mirepoix.storage import run_migrations

run_migrations()
