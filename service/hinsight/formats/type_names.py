"""Check the names of types and attributes, and group rows by their types."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import ID_ROLES, Batch, shown
from hinsight.formats.limits import NAME_CHARACTERS
from hinsight_core.arrays import Ints, Longs
from hinsight_core.errors import InvalidInput

# These would break `type:id`, a meta-path or a filter.
_RESERVED = {"node type": ":()[]", "edge type": "[]", "attribute": "<>=!,"}
_UNSEEN = r"\x00-\x1f\x7f-\x9f\u200b\u2028\u2029\ufeff"


class TypeNames:
    """The node types, the edge types or one node type's attributes, of a graph and an upload to it."""

    def __init__(self, stored: Iterable[str], most: int, kind: str) -> None:
        self._stored, self._most, self._kind = tuple(stored), most, kind
        self._accepted: dict[str, str] = {}
        self._by_likeness: dict[str, str] = {}

    def accept(self, written: str) -> str:
        """The name as it is stored. Raises ValueError with the reason why it cannot be one."""
        if written not in self._accepted:
            name = written if written in self._stored else unicodedata.normalize("NFC", written.strip())
            if name not in self._stored:
                self._check_new(name)
            self._accepted[written] = name
        return self._accepted[written]

    def constant(self, role: str, written: str) -> str:
        try:
            return self.accept(written)
        except ValueError as error:
            raise InvalidInput(f"The parameter {role}: {error}", parameter=role) from None

    def _check_new(self, name: str) -> None:
        kind, most, reserved = self._kind, NAME_CHARACTERS[self._kind], _RESERVED[self._kind]
        if not name:
            raise ValueError(f"the {kind} is empty. Fill it in, or add skip_bad_rows=true.")
        if len(name) > most:
            raise ValueError(f"the {kind} {shown(name)} has more than {most} characters. Shorten it.")
        if found := re.search(f"[{re.escape(reserved)}{_UNSEEN}]", name):
            raise ValueError(f"the {kind} {shown(name)} has {found[0]!r}. Use no {reserved} and no control characters.")
        self._by_likeness = self._by_likeness or {likeness(each): each for each in self._stored}
        twin = self._by_likeness.setdefault(likeness(name), name)
        if twin != name:
            raise ValueError(f"the {kind}s {name!r} and {twin!r} are nearly the same. Spell them alike, or rename one.")
        if len(self._by_likeness) > self._most:
            raise ValueError(f"{name!r} is past the limit of {self._most} {kind}s. Check that these are not ids.")


def likeness(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def skip_untyped(batch: Batch) -> None:
    """Leave out the rows that lack a type, if bad rows may be skipped. Otherwise `group_rows` refuses them."""
    for role in batch.cells if batch.reading.options.skip_bad_rows else ():
        if role in ID_ROLES and role.endswith("type"):
            batch.check_filled(role)


def group_rows(
    batch: Batch, roles: Sequence[tuple[str, TypeNames]], constants: dict[str, str]
) -> list[tuple[tuple[str, ...], Longs]]:
    """Each distinct combination of types in `batch`, with its rows."""
    combinations: list[tuple[str, ...]] = [()]
    places = np.zeros(len(batch), np.int32)
    for role, known in roles:
        names, codes = ([constants[role]], places) if role in constants else _encode(batch, role, known)
        if len(names) == 1:
            combinations = [(*each, names[0]) for each in combinations]
            continue
        pairs = pc.dictionary_encode(pa.array(places.astype(np.int64) * len(names) + codes))
        combinations = [
            (*combinations[pair // len(names)], names[pair % len(names)]) for pair in pairs.dictionary.to_pylist()
        ]
        places = pairs.indices.to_numpy()
    if len(combinations) == 1:
        return [(combinations[0], np.arange(len(batch)))]
    order = np.argsort(places.astype(np.min_scalar_type(len(combinations))), kind="stable")
    return list(zip(combinations, np.split(order, np.bincount(places).cumsum()[:-1]), strict=True))


def _encode(batch: Batch, role: str, known: TypeNames) -> tuple[list[str], Ints]:
    distinct, codes = batch.texts(role), np.zeros(1, np.int32)
    if len(distinct) > 1:
        encoded = distinct.dictionary_encode()
        distinct, codes = encoded.dictionary, encoded.indices.to_numpy()
    names: list[str] = []
    for written in distinct:
        try:
            names.append(known.accept(written.as_py()))
        except ValueError as error:
            parameter = f"{role}_column" if written.as_py() else "skip_bad_rows"
            raise batch.error(int((codes == len(names)).argmax()), role, str(error), parameter=parameter) from None
    unique = {name: at for at, name in enumerate(dict.fromkeys(names))}  # `user ` and `user` are one type.
    return list(unique), codes if len(unique) == len(names) else np.array([unique[name] for name in names])[codes]
