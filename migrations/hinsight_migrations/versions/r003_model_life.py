"""Keep what users chose of a model's options, its live score, and the leases of API processes."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "003"
down_revision = "002"

TABLES = """
ALTER TABLE graphs ADD retrain_at timestamptz, ADD newest_time bigint;

ALTER TABLE models
    ADD options jsonb NOT NULL DEFAULT '{}',
    ADD reason text NOT NULL DEFAULT 'requested',
    ADD notes jsonb NOT NULL DEFAULT '[]',
    ADD held_back text,
    ADD live_score jsonb,
    ADD trial jsonb,
    ADD scored_revision bigint NOT NULL DEFAULT 0,
    ALTER graph_id DROP NOT NULL,
    DROP CONSTRAINT models_graph_id_fkey,
    ADD FOREIGN KEY (graph_id) REFERENCES graphs ON DELETE SET NULL;

ALTER TABLE revisions
    ALTER graph_id DROP NOT NULL,
    DROP CONSTRAINT revisions_graph_id_fkey,
    ADD FOREIGN KEY (graph_id) REFERENCES graphs ON DELETE SET NULL;

ALTER TABLE model_chunks ADD size integer;

-- Statistics would hold samples of users' data, where no purge reaches. Naming the type again drops those that exist.
ALTER TABLE revision_chunks ALTER data SET STATISTICS 0, ALTER data TYPE bytea;
ALTER TABLE revision_chunks ALTER data SET STORAGE EXTERNAL;
ALTER TABLE model_chunks ALTER data SET STATISTICS 0;

CREATE TABLE leases (
    id uuid PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    asked bigint NOT NULL DEFAULT 0,
    answered bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);
"""

# Schema 002 kept every option. One that has its default of that time was not chosen, and follows later defaults.
DEFAULTS = json.loads("""
{"hin2vec": {"dimensions": 128, "negatives": 5, "learning_rate": null, "walk_length": 8, "walks_per_node": null,
"max_hops": 4, "metapaths": null, "gate": "step", "steady_gates": true, "matrices": "shared",
"negative_types": "same", "replace": "y", "filter_hops": 0, "cycles": "drop", "offset": true, "start": "spectral",
"damp_weights": true}, "prep": {"metapaths": null, "type_pairs": [], "max_hops": 4, "max_metapaths": 16,
"pair_budget": 60000, "sample_size": 100000, "visibility": true, "selectivity": true, "synergy": true,
"synergy_strength": 0.25}, "links": {"edge_types": null}, "ignore_edge_types": [], "seed": 0, "threads": null}
""")


def _chosen(config: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    changed = {name: value for name, value in config.items() if value != defaults.get(name)}
    return {
        name: _chosen(value, defaults[name]) if isinstance(value, dict) else value for name, value in changed.items()
    }


def upgrade() -> None:
    op.execute(TABLES)
    connection = op.get_bind()
    for model_id, config in connection.execute(sa.text("SELECT id, config - 'activate' FROM models")).all():
        values = {"id": model_id, "options": json.dumps(_chosen(config, DEFAULTS), ensure_ascii=False)}
        connection.execute(sa.text("UPDATE models SET options = CAST(:options AS jsonb) WHERE id = :id"), values)
