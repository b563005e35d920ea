"""Names for the types and attributes that a file gives: the graph's own where they fit, or else the file's."""

import re

from hinsight.formats.columns import plain
from hinsight.formats.profiles import ACTOR, ITEM, PRODUCT, Profile, singular, snake
from hinsight_core.graph.schema import Schema

DIRECTIONS = {"follows": "directed", "cites": "directed", "friend": "mutual"}

# An edge type, and the clues to it in the names of a file and its columns.
_VERBS = {
    "rated": r"rating|(\b|_)rated|stars|review",
    "follows": "follow",
    "friend": "friend",
    "cites": "cite|citing|citation",
    "viewed": "(?<!re)view",
    "clicked": "click",
    "played": "play|listen",
    "bought": "bought|buy|purchase|order|invoice|sale|transaction|quantity|qty",
    "tagged": r"(\b|_)tag",
}
# Words so general that they may stand for the graph's only type of their family.
_FAMILIES = {"item": ITEM, "product": ITEM, "user": ACTOR, "customer": ACTOR, "client": ACTOR}


class Naming:
    def __init__(self, filename: str, stored: Schema) -> None:
        self.stored = stored
        self.stored_types = {singular(snake(name)): name for name in stored.node_types}
        self._stem = snake(re.split(r"[/\\]", filename)[-1].partition(".")[0])

    def node_type(self, column: Profile) -> str | None:
        """None where nothing tells, as for a column without a name."""
        word = column.subject or singular(self._stem)
        if not word or word.isdigit():
            return None
        return self._known("product" if re.fullmatch(PRODUCT, word) else word[:64])

    def end_types(self, source: Profile, target: Profile) -> tuple[str | None, str | None]:
        # Numbers of two types overlap by chance, so only ids that are words count.
        share_ids = source.kind == target.kind == "text" and source.overlap(target) > 0.3
        if source.core != target.core and not share_ids:
            return self.node_type(source), self.node_type(target)
        core = source.core or target.core
        shared = self._known(core[:64]) if core else "node" if share_ids else None
        return shared, shared

    def _known(self, word: str) -> str:
        family = _FAMILIES.get(word, "")
        kin = [name for each, name in self.stored_types.items() if re.fullmatch(family, each)]
        kin = [name for name in kin if not re.search("session|visit$", name)]
        return self.stored_types.get(word) or (kin[0] if len(kin) == 1 else word)

    def verb(self, *clues: str) -> str | None:
        """What the file's name says that its rows do, or else the first of `clues` that says so."""
        found = (verb for clue in (self._stem, *clues) for verb, pattern in _VERBS.items() if re.search(pattern, clue))
        return next(found, None)

    def edge_type(self, verb: str | None, types: tuple[str | None, str | None]) -> str:
        joining = [each.edge_type for each in self.stored.relations if {each.source_type, each.target_type} == {*types}]
        if verb is None:
            return joining[0] if len(joining) == 1 else self._stem[:64] or "linked"
        synonyms = (name for name in joining if re.search(_VERBS.get(verb, "^$"), name.lower()))
        return verb if verb in joining else next(synonyms, verb)

    def attribute(self, column: Profile, node_type: str | None) -> str:
        name = re.sub("^unit_?price$", "price", column.words).removeprefix(f"{node_type}_")[:64]
        return next((each for each in self.stored.attributes_of(node_type or "") if plain(each) == plain(name)), name)
