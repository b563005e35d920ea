"""Postgres, which holds all state."""
