"""Alembic migrations of the hinsight database."""
