"""Which column of a file serves which purpose."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from hinsight.formats.batches import shown
from hinsight.formats.reports import ReadAs
from hinsight_core.errors import InvalidInput, listing

OTHER = "attributes:"  # With a column's name, the role of a column that has no other.

_MOST_IGNORED = 100

# All but the last are the names in the edge lists of the HIN2Vec authors.
_ALIASES = {
    "source": "source_node",
    "source_type": "source_class",
    "target": "dest_node",
    "target_type": "dest_class",
    "edge_type": "edge_class",
    "time": "timestamp",
}


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """What `Source Type`, `sourceType` and `#source_type` have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def is_number(reference: str) -> bool:
    return reference.isascii() and reference.isdigit()


def parameter_of(role: str) -> str:
    return role.partition(":")[0] if ":" in role else f"{role}_column"


def or_constant(role: str) -> str:
    return f", or give every row the same one with {role}" if role.endswith("type") and ":" not in role else ""


@dataclass(frozen=True)
class Wanted:
    """The columns that an upload needs. A role, such as `source`, is also the default name of its column."""

    collections: tuple[str, ...]  # The keys that may hold the records in a JSON object.
    required: tuple[str, ...] = ()  # In the order that a file without a header has them.
    optional: tuple[str, ...] = ()
    chosen: dict[str, str] = field(default_factory=dict)  # The name or number that the caller gave for a role.
    others: bool = False  # Every other column is wanted too.

    @property
    def by_number(self) -> bool:
        return bool(self.chosen) and all(map(is_number, self.chosen.values()))

    def matches(self, names: Sequence[str], are_cells: bool) -> dict[str, list[int]]:
        """The columns that each role could have. Where `names` are cells, they may be data that looks like a number."""
        found: dict[str, list[int]] = {}
        for role in dict.fromkeys((*self.chosen, *self.required, *self.optional)):
            reference = self.chosen.get(role, role)
            spellings = plain(reference), plain(_ALIASES.get(reference, reference))
            places = [at for at, name in enumerate(names) if name == reference]
            places = places or [at for at, name in enumerate(names) if plain(name[:300]) in spellings]
            if is_number(reference) and 1 <= int(reference) <= len(names) and (are_cells or not places):
                places = [int(reference) - 1]
            elif role not in self.chosen:
                places = [at for at in places if [at] not in found.values()]
            if places:
                found[role] = places
        return found

    def is_named_by(self, cells: Sequence[str]) -> bool:
        return self.matches(cells, True).keys() >= set(self.required)

    def find(self, names: Sequence[str], line: int | None = None, are_cells: bool = False) -> dict[str, int]:
        """The position of each role that `names` has."""
        # An export of nodes says in `declares` that its other columns are attributes.
        others = self.others or ("nodes" in self.collections and "declares" in self.optional and "declares" in names)
        if not (self.chosen or others) and len(set(names) & {*self.required, *self.optional}) == len(names):
            return {name: at for at, name in enumerate(names)}
        matches = self.matches(names, are_cells)
        for role, places in matches.items():
            if len(places) > 1:
                raise InvalidInput(
                    f"Columns {listing(at + 1 for at in places)} are all called {shown(names[places[0]])}; "
                    f"rename one, or give the number of the right one as {parameter_of(role)}.",
                    line=line,
                    column=self.chosen.get(role, role),
                    parameter=parameter_of(role),
                    choices=[str(at + 1) for at in places],
                )
        found = {role: places[0] for role, places in matches.items()}
        used, counts = set(found.values()), Counter(names if others else ())
        for at, name in enumerate(names if others else ()):
            if name and at not in used:
                found[OTHER + (str(at + 1) if counts[name] > 1 else name)] = at
        return found

    def locate(
        self, names: Sequence[str], line: int | None = None, are_cells: bool = False, advice: str = ""
    ) -> dict[str, int]:
        """Like `find`, and every required role is there."""
        found = self.find(names, line, are_cells)
        for role in self.required:
            if role not in found:
                reference, columns = self.chosen.get(role, role), [name[:200] for name in names[:200]]
                raise InvalidInput(
                    f"{f'Line {line}' if line else 'The file'} has no column {shown(reference)}, only "
                    f"{listing(map(shown, names))}. Name the right one with {parameter_of(role)}{or_constant(role)}."
                    + advice,
                    line=line,
                    column=reference,
                    columns=columns,
                    parameter=parameter_of(role),
                    choices=columns,
                )
        return found

    def numbered(self, width: int) -> dict[str, int] | None:
        """The positions in a table without a header. Unless the caller gave them, it has no other columns."""
        if self.chosen or not self.required:
            names = [str(at + 1) for at in range(width)]
            return self.find(names) if self.is_named_by(names) else None
        roles = self.required
        if width == len(roles) + 1 and len(roles) == 5 and "weight" in self.optional:
            roles += ("weight",)
        return {role: at for at, role in enumerate(roles)} if width == len(roles) else None


def want(
    collection: str,
    columns: dict[str, str | None],
    constants: dict[str, str | None],
    optional: tuple[str, ...],
    others: bool = False,
) -> Wanted:
    """`columns` has every role with the caller's choice, if any. A role with a constant needs no column."""
    chosen = {role: column for role, column in columns.items() if column}
    for role in chosen:
        if constants.get(role) is not None:
            raise InvalidInput(f"Give either {role} or {role}_column, not both.", parameter=role)
    required = [role for role in columns if constants.get(role) is None and (role in chosen or role not in optional)]
    optional = tuple(role for role in optional if role not in chosen and columns.get(role) != "")
    return Wanted((collection,), tuple(required), optional, chosen, others)


def note_columns(read_as: ReadAs, names: Sequence[str], found: dict[str, int]) -> dict[str, str]:
    """Add the columns to the report, and return the label of each role."""
    labels = {role: names[at] or str(at + 1) for role, at in found.items()}
    read_as.columns.update(labels)
    used = set(found.values())
    if ignored := [name[:100] for at, name in enumerate(names) if name and at not in used]:
        read_as.ignored_columns = list(dict.fromkeys(read_as.ignored_columns + ignored))[:_MOST_IGNORED]
    return labels
