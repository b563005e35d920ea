"""Edge types in sentences."""

from hinsight_core.graph.schema import Hop

_IRREGULAR = frozenset(
    ("bought", "read", "heard", "chose", "saw", "sold", "wrote", "met", "sent", "lent", "took", "won")
)


def past_tense(hop: Hop) -> str | None:
    """The edge type as what the hop's source did, such as "bought" or "added to cart", if it reads like that."""
    words = hop.edge_type.replace("_", " ").replace("-", " ").lower().split()
    is_verb = bool(words) and (words[0].endswith("ed") or words[0] in _IRREGULAR) and words[-1] != "by"
    return " ".join(words) if is_verb and hop.number <= hop.reverse else None
