"""Tell a file's format from its bytes, and read it as batches."""

import re
from collections.abc import Iterator
from pathlib import Path

from hinsight.formats.batches import Batch
from hinsight.formats.columns import Wanted
from hinsight.formats.delimited import read_delimited
from hinsight.formats.escaping import unescape
from hinsight.formats.limits import Limits
from hinsight.formats.options import FileOptions
from hinsight.formats.records import read_records
from hinsight.formats.reports import ReadAs
from hinsight.formats.unpacking import as_utf8, blocks, open_body
from hinsight_core.errors import InvalidInput

# A table may start with `[title]` or `{guid}`, which JSON cannot.
# JSON below a comment or a code fence is still told that it is bad JSON.
_JSON = re.compile(rb"""(?:\s*+(?://|/\*|```)[^\n]*+){0,20}\s*+(\{\s*(["'}/]|\w+\s*:|$)|\[\s*([\[\]{"/]|$))""")


def read_batches(
    body: Path | bytes, wanted: Wanted, options: FileOptions, limits: Limits, read_as: ReadAs
) -> Iterator[Batch]:
    """The rows of the file, in batches that are never empty."""
    rows = 0
    with open_body(body) as file:
        for batch in _read(blocks(file, limits, read_as), wanted, options, read_as):
            rows += len(batch)
            limits.check_rows(rows)
            if len(batch):
                yield unescape(batch)


def _read(unpacked: Iterator[bytes], wanted: Wanted, options: FileOptions, read_as: ReadAs) -> Iterator[Batch]:
    text = as_utf8(next(unpacked, b""), unpacked, options.encoding, read_as)
    head = next(text, b"")
    if not head:
        raise InvalidInput(
            "The upload is empty. Send the file as the request's body, as curl --data-binary @FILE does."
        )
    if _JSON.match(head) and options.delimiter is None:
        return read_records(head, text, wanted, read_as)
    return read_delimited(head, text, wanted, options, read_as)
