"""What a sample of a table shows about each column: its values, and what its name says."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.attributes import is_filled, kind_of
from hinsight.formats.batches import Batch, mask, matching
from hinsight.formats.columns import OTHER
from hinsight.formats.reports import ColumnKind
from hinsight_core.arrays import Longs

# Words that end a column's name.
_KEY = "id|uuid|guid|key|code|no|nr|num|number|ref"
ACTOR = "user|customer|client|buyer|shopper|visitor|member|account|reader|listener|session|visit"
PRODUCT = "sku|stock|article|asin|ean|upc|gtin"
ITEM = f"product|item|{PRODUCT}|movie|film|book|isbn|track|song|artist|album|video|game|page|post|business|course"
RECORD = "order|invoice|transaction|basket|cart|receipt|purchase|event|review|rating|line|row|record|index|unnamed_0"
_PERSON = "follower|followee|followed|following|friend|sender|receiver|recipient|truster|trustee"
_END = r"source|target|src|dst|dest|from|to|head|tail|subject|object|parent|child|citing|cited|left|right|[ab12]"
WEIGHT = "rating|star|weight|score|count|play|quantity|qty|unit|click"
_TIME = "time|timestamp|date|datetime|at|ts"
_EDGE_TYPE = "event|event_type|event_name|action|behaviou?r|interaction|relation|relationship|predicate"
_NAME = "name|title|label"
_PROSE = "description|desc|summary|abstract|overview|plot|text|body|bio"
PRICE = "price|cost"
PRIVATE = "email|mail|phone|address|password|ip"

_NOTHING = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "-", "?"]


def snake(text: str) -> str:
    """`CustomerID` and `Customer ID` as `customer_id`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", text)
    return re.sub(r"[\W_]+", "_", parted.lower()).strip("_")


def singular(word: str) -> str:
    return re.sub("(?<![su])s$", "", re.sub("(?<!mov)ies$", "y", word))


@dataclass(eq=False)
class Profile:
    sample: Batch
    role: str

    @cached_property
    def name(self) -> str:
        """As an upload's parameters refer to it."""
        return self.role.removeprefix(OTHER)

    @cached_property
    def words(self) -> str:
        return snake(self.name)

    def says(self, pattern: str) -> bool:
        """Whether the name ends with one of these words."""
        return re.search(f"(^|_)({pattern})s?$", self.words) is not None

    @cached_property
    def subject(self) -> str:
        """What the column is about: `customer` for `CustomerID` or `customer_name`."""
        words = re.sub(f"(^|_)({_KEY}|{_NAME})s?$", "", self.words)
        return singular(re.sub(f"^({ACTOR}|{ITEM}|{RECORD})id$", r"\1", words))

    def is_about(self, pattern: str) -> bool:
        return re.fullmatch(pattern, self.subject) is not None

    @cached_property
    def core(self) -> str:
        """`user` for `from_user`, `user2` or `follower_id`, and nothing for `source` or a number."""
        core = re.sub(f"^({_END})(_|$)|_({_END})$", "", self.subject)
        return "user" if re.fullmatch(_PERSON, core) else "" if core.isdigit() else core

    @cached_property
    def is_key(self) -> bool:
        """Whether its name says that it holds ids."""
        if self.kind in ("time", "boolean", "vector") or self.says(f"{_NAME}|{WEIGHT}|{_EDGE_TYPE}|^stock"):
            return False
        node = f"{ACTOR}|{ITEM}|node"
        is_end = self.is_about(f"(({node})_)?({_END})(_({node}))?") and not self.subject.isdigit()
        return is_end or self.says("id|uuid|guid|key") or self.is_about(f"{node}|{_PERSON}|invoice|order")

    @cached_property
    def is_name(self) -> bool:
        is_second = self.name == "2" and self.share(r"\pL.* ") > 0.3  # In a table without a header.
        return self.kind in ("text", "empty") and (self.says(_NAME) or is_second)

    @cached_property
    def is_prose(self) -> bool:
        is_text = self.kind == "text" and not self.is_list
        return is_text and (self.says(_PROSE) or self.share(r"(\S+\s+){8}") > 0.5)

    @cached_property
    def is_time(self) -> bool:
        """Whether it may say when a row happened."""
        if self.kind == "number":  # A spreadsheet's day has five digits, and a Unix time nine or more.
            return self.share(r"^\d{5}" if self.says(_TIME) else r"^\d{9}" if self.name.isdigit() else "^$") > 0.9
        return self.kind == "time" and not self.says("birth|dob")

    @property
    def has_numbers(self) -> bool:
        return self.share(r"^[-+(]?\d") >= 0.5

    @property
    def is_edge_type(self) -> bool:
        return self.says(_EDGE_TYPE) and self.is_category

    @property
    def is_category(self) -> bool:
        """Whether it holds words that many rows share."""
        is_few = 2 < 2 * len(self.distinct) < len(self.texts) or self.says(_EDGE_TYPE)
        return self.kind == "text" and is_few and bool(self.core) and not (self.is_name or self.is_prose)

    @property
    def may_be_end(self) -> bool:
        is_measure = self.says(f"{WEIGHT}|{_TIME}|{_EDGE_TYPE}|{PRICE}")
        return self.kind in ("text", "number", "list") and not is_measure and not self.is_prose

    @cached_property
    def kind(self) -> ColumnKind:
        return kind_of(self.sample, self.role)

    @cached_property
    def texts(self) -> pa.Array:
        cells = self.sample.cells[self.role]
        if isinstance(cells, pa.ListArray):
            return pc.binary_join(pc.list_slice(cells, 0, 20).cast(pa.list_(pa.string())), ", ")
        return cells

    @cached_property
    def filled(self) -> pa.Array:
        return self.texts.filter(is_filled(self.sample, self.role))

    @property
    def empty(self) -> int:
        return len(self.texts) - len(self.filled)

    @cached_property
    def distinct(self) -> pa.Array:
        return self.filled.unique()

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) == len(self.texts)

    def share(self, pattern: str) -> float:
        """Of the cells that are not empty, the share in which `pattern` occurs."""
        return float(matching(self.filled, pattern).mean()) if len(self.filled) else 0

    @cached_property
    def separator(self) -> str | None:
        """What parts the values in a cell, where cells list values that other cells list too."""
        for mark in ("|", ";", ",") if self.kind == "text" else ():
            if self.share(re.escape(mark)) > 0.2:
                values = pc.utf8_trim_whitespace(pc.split_pattern(self.distinct, mark).flatten())
                if mark == "|" or 3 * len(values.unique()) < len(values):
                    return mark
        return None

    @property
    def is_list(self) -> bool:
        return self.kind == "list" or self.separator is not None

    @cached_property
    def placeholders(self) -> list[str]:
        """Its ways of writing that there is no value. Among words, `NA` may be a value."""
        usual = ["\\N", "#N/A"] if self.kind == "text" else _NOTHING
        is_nothing = mask(pc.is_in(self.distinct, pa.array(usual))) | matching(self.distinct, r"^\((no|none)\b.*\)$")
        return list(self.distinct.filter(is_nothing)[:10].to_pylist())

    @cached_property
    def codes(self) -> Longs:
        """A number for each distinct value, and -1 for an empty cell."""
        return np.array(pc.index_in(self.texts, self.distinct).fill_null(-1), np.int64)

    def follows(self, key: "Profile") -> float:
        """How often a further row with the same `key` has that key's commonest value here."""
        has_both = (key.codes >= 0) & (self.codes >= 0)
        pairs, counts = np.unique(key.codes[has_both] * len(self.distinct) + self.codes[has_both], return_counts=True)
        commonest = np.zeros(len(key.distinct), np.int64)
        np.maximum.at(commonest, pairs // max(len(self.distinct), 1), counts)
        keys = np.count_nonzero(commonest)
        return float((commonest.sum() - keys) / (counts.sum() - keys)) if counts.sum() > keys else 0

    def overlap(self, other: "Profile") -> float:
        """The share of the fewer values that the other column has too."""
        common = pc.is_in(self.distinct, other.distinct).true_count
        return float(common / max(min(len(self.distinct), len(other.distinct)), 1))
