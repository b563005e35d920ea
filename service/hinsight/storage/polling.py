"""How an API process follows the graphs' rows, and how it lets the others know what it has seen.

Each process holds a lease: a row that it renews. Whoever must know that all of them have seen a commit raises `asked`
in every row, and waits until each has answered or run out. A process whose lease has run out polls before it answers.
"""

import time
import uuid
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hinsight.storage import graphs
from hinsight.storage.database import single_statements
from hinsight.storage.graphs import Head
from hinsight.storage.tables import leases

LEASE_SECONDS = 10
_RENEWAL_SECONDS = 2

_PULSE = sa.text("""
    SELECT (SELECT asked FROM leases WHERE id = :id) AS asked,
        (SELECT count(*) FROM graphs) AS graphs,
        pg_snapshot_xmin(pg_current_snapshot())::xid::text AS horizon,
        concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filenode('graphs'),
            (SELECT oid FROM pg_database WHERE datname = current_database())) AS history
""")


class Poll(NamedTuple):
    heads: dict[str, Head]
    good_until: float  # By the monotonic clock: until then, no erasure is acknowledged that `heads` lacks.


class Poller:
    """For one thread. The caller puts each poll to use before it asks for the next."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine, self._id = engine, uuid.uuid4()
        self._heads: dict[str, Head] = {}
        self._pulse: sa.Row[Any] | None = None
        self._epoch, self._answered, self._renewed_at = 0, 0, -float("inf")

    def poll(self) -> Poll:
        started, last = time.monotonic(), self._pulse
        with single_statements(self._engine) as connection:
            if last is None or last.asked != self._answered or started > self._renewed_at + _RENEWAL_SECONDS:
                self._renew(connection, (last and last.asked) or 0)
                self._renewed_at = started
            pulse = connection.execute(_PULSE, {"id": self._id}).one()
            # A failover or a restored snapshot starts another server, and a restored dump makes other files.
            if last is not None and last.history == pulse.history:
                heads = self._heads | graphs.heads(connection, self._epoch, changed_since=last.horizon)
                is_rewound = any(_went_back(head, heads[name]) for name, head in self._heads.items())
            else:
                heads, is_rewound = {}, True
            epoch = self._epoch + is_rewound
            if is_rewound or len(heads) != pulse.graphs:
                heads = graphs.heads(connection, epoch)
        self._heads, self._pulse, self._epoch = heads, pulse, epoch
        # The latest renewal may be lost in a crash, so the one before it counts.
        return Poll(heads, self._renewed_at + LEASE_SECONDS - _RENEWAL_SECONDS)

    def leave(self) -> None:
        with single_statements(self._engine) as connection:
            connection.execute(sa.delete(leases).where(leases.c.id == self._id))

    def _renew(self, connection: sa.Connection, answered: int) -> None:
        """Being a write, this also finds out a server that has turned read-only."""
        values = {"answered": answered, "expires_at": graphs.in_seconds(LEASE_SECONDS)}
        renewal = (
            insert(leases)
            .values(id=self._id, asked=answered, **values)
            .on_conflict_do_update("leases_pkey", set_=values)
        )
        connection.execute(renewal.returning(sa.func.set_config("synchronous_commit", "off", True)))
        self._answered = answered


def _went_back(before: Head, now: Head) -> bool:
    return before.id == now.id and now.revision < before.revision


def ask_every_process(engine: sa.Engine) -> dict[uuid.UUID, int]:
    """Returns the number that each process must answer with, to show that it has polled since this call."""
    # By the clock, since after a rewind a counter would repeat numbers that have been answered.
    number = sa.func.greatest(leases.c.asked + 1, sa.cast(sa.extract("epoch", sa.func.now()) * 1e6, sa.BigInteger))
    # In one order, or two callers could deadlock.
    held = sa.select(leases.c.id).order_by(leases.c.id).with_for_update()
    asking = sa.update(leases).where(leases.c.id.in_(held)).values(asked=number).returning(leases.c.id, leases.c.asked)
    with single_statements(engine) as connection:
        return {row.id: row.asked for row in connection.execute(asking)}


def have_answered(engine: sa.Engine, asked: dict[uuid.UUID, int], *, after_outage: bool) -> bool:
    """Just after an outage every lease has run out, and its holder is given time to come back."""
    with single_statements(engine) as connection:
        if not after_outage:
            connection.execute(sa.delete(leases).where(leases.c.expires_at < sa.func.now()))
        return all(lease.answered >= asked.get(lease.id, 0) for lease in connection.execute(sa.select(leases)))
