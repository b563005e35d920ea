"""Generated shop graphs: ten edges a node, in planted taste groups, with best-sellers and large cities."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

_END_SECONDS = 1_700_000_000
_YEAR_SECONDS = 365 * 86_400
_BATCH = 2_000_000


def _rows(source_type: str, sources: np.ndarray, edge_type: str, target_type: str, targets: np.ndarray) -> pa.Table:
    constants = {"source_type": source_type, "target_type": target_type, "edge_type": edge_type}
    return pa.table(
        {"source": sources, "target": targets} | {k: pa.repeat(v, len(sources)) for k, v in constants.items()}
    )


def write_shop(path: Path, edges: int, seed: int = 0, timed: bool = False) -> Path:
    """With `timed`, the purchases are spread over a year."""
    rng = np.random.default_rng(seed)
    users, items = edges * 7 // 100, edges * 3 // 100
    groups = int(np.clip(items // 100, 2, 300))
    cities = _rows("user", np.arange(users), "lives_in", "city", rng.zipf(1.3, users) % 500)
    brands = _rows("item", np.arange(items), "made_by", "brand", np.arange(items) % (3 * groups))
    if timed:
        cities, brands = (each.append_column("time", pa.nulls(len(each), pa.int64())) for each in (cities, brands))
    with pyarrow.csv.CSVWriter(
        path, cities.schema, write_options=pyarrow.csv.WriteOptions(quoting_style="none")
    ) as file:
        file.write(cities)
        file.write(brands)
        for left in range(edges - users - items, 0, -_BATCH):
            buyers = rng.integers(users, size=min(left, _BATCH))
            group = np.where(rng.random(len(buyers)) < 0.75, buyers, rng.integers(groups, size=len(buyers))) % groups
            rank = (items // groups) ** rng.random(len(buyers)) - 1
            bought = _rows("user", buyers, "bought", "item", rank.astype(np.int64) * groups + group)
            if timed:
                bought = bought.append_column(
                    "time", pa.array(_END_SECONDS - rng.integers(_YEAR_SECONDS, size=len(bought)))
                )
            file.write(bought)
    return path
