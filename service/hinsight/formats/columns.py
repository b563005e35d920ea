"""Which column of a file serves which purpose."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from hinsight.formats.reports import ReadAs
from hinsight_core.errors import InvalidInput, listing

_MOST_IGNORED = 100

# The names in the edge lists of the HIN2Vec authors.
_ALIASES = {
    "source": "source_node",
    "source_type": "source_class",
    "target": "dest_node",
    "target_type": "dest_class",
    "edge_type": "edge_class",
}


def shown(text: str) -> str:
    """A user's text as an error quotes it."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _plain(name: str) -> str:
    """What `Source Type`, `sourceType` and `#source_type` have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


@lru_cache(maxsize=256)
def _spellings(reference: str) -> tuple[str, str]:
    return _plain(reference), _plain(_ALIASES.get(reference, reference))


def _is_number(reference: str) -> bool:
    return reference.isascii() and reference.isdigit()


@dataclass(frozen=True)
class Wanted:
    """The columns that an upload needs. A role, such as `source`, is also the default name of its column."""

    collection: str  # The key that holds the records in a JSON object.
    required: tuple[str, ...]  # In the order that a file without a header has them.
    optional: tuple[str, ...] = ()
    chosen: dict[str, str] = field(default_factory=dict)  # The name or number that the caller gave for a role.

    @property
    def by_number(self) -> bool:
        return bool(self.chosen) and all(map(_is_number, self.chosen.values()))

    def find(self, names: Sequence[str], line: int | None = None) -> dict[str, int]:
        """The position of each role that `names` has."""
        if not self.chosen and len(set(names)) == len(names) and set(names) <= {*self.required, *self.optional}:
            return {name: at for at, name in enumerate(names)}
        plain = [_plain(name) for name in names]
        found: dict[str, int] = {}
        for role in (*self.chosen, *(role for role in self.required + self.optional if role not in self.chosen)):
            reference = self.chosen.get(role, role)
            spellings = _spellings(reference)
            matches = [at for at, name in enumerate(names) if name == reference]
            matches = matches or [at for at, name in enumerate(plain) if name in spellings]
            if role not in self.chosen:
                matches = [at for at in matches if at not in found.values()]
            elif not matches and _is_number(reference) and 1 <= int(reference) <= len(names):
                matches = [int(reference) - 1]
            if len(matches) > 1:
                raise InvalidInput(
                    f"Columns {listing(at + 1 for at in matches)} are all called {shown(reference)}; "
                    f"rename one, or give the number of the right one as {role}_column.",
                    line=line,
                    column=reference,
                )
            if matches:
                found[role] = matches[0]
        return found

    def lacks(self, found: dict[str, int]) -> list[str]:
        return [role for role in self.required if role not in found]

    def locate(self, names: Sequence[str], line: int | None = None, advice: str = "") -> dict[str, int]:
        """Like `find`, and every required role is there."""
        found = self.find(names, line)
        for role in self.lacks(found):
            reference = self.chosen.get(role, role)
            constant = f", or give every row the same one with {role}" if role.endswith("type") else ""
            raise InvalidInput(
                f"{f'Line {line}' if line else 'The file'} has no column {shown(reference)}, only "
                f"{listing(map(shown, names))}. Name the right one with {role}_column{constant}.{advice}",
                line=line,
                column=reference,
                columns=[name[:200] for name in names[:200]],
            )
        return found

    def numbered(self, width: int) -> dict[str, int]:
        """The positions in a table without a header. Unless the caller gave them, it has no other columns."""
        if self.chosen:
            return {role: int(at) - 1 for role, at in self.chosen.items() if _is_number(at) and 0 < int(at) <= width}
        roles = self.required
        if width == len(roles) + 1 and len(roles) == 5 and "weight" in self.optional:
            roles += ("weight",)
        return {role: at for at, role in enumerate(roles)} if width == len(roles) else {}


def want(
    collection: str, columns: dict[str, str | None], constants: dict[str, str | None], optional: tuple[str, ...]
) -> Wanted:
    """`columns` has every role with the caller's choice, if any. A role with a constant needs no column."""
    chosen = {role: column for role, column in columns.items() if column is not None}
    for role in chosen:
        if constants.get(role) is not None:
            raise InvalidInput(f"Give either {role} or {role}_column, not both.")
    required = [role for role in columns if constants.get(role) is None and (role in chosen or role not in optional)]
    return Wanted(collection, tuple(required), tuple(role for role in optional if role not in chosen), chosen)


def note_columns(read_as: ReadAs, names: Sequence[str], found: dict[str, int]) -> dict[str, str]:
    """Add the columns to the report, and return the label of each role."""
    labels = {role: names[at] or str(at + 1) for role, at in found.items()}
    read_as.columns.update(labels)
    ignored = [name[:100] for at, name in enumerate(names) if name and at not in found.values()]
    if ignored:
        read_as.ignored_columns = list(dict.fromkeys(read_as.ignored_columns + ignored))[:_MOST_IGNORED]
    return labels
