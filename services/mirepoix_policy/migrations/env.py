"""Alembic's entry into these migrations."""

from mirepoix.schemas import run_migrations

run_migrations()
