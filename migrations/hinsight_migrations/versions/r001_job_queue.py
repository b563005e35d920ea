"""Create the job queue."""

from importlib.resources import files

from alembic import op

revision = "001"
down_revision = None


def upgrade() -> None:
    # The dependency is held to one minor version. Raising it needs a revision that applies its own migrations.
    schema = files("procrastinate.sql").joinpath("schema.sql").read_text()
    op.get_bind().exec_driver_sql(schema.replace("%", "%%"))
