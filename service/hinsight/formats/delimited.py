"""Read CSV and its kin, whatever the delimiter."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from hinsight.formats.batches import Batch
from hinsight.formats.columns import Wanted
from hinsight.formats.grid import Cutter, Layout, Line, named_layout, numbered_layout, table_lines
from hinsight.formats.limits import LINE_BYTES
from hinsight.formats.options import FileOptions
from hinsight.formats.reports import ReadAs
from hinsight.formats.splitting import Quotes, Split, split_rows
from hinsight.machine import usable_cores
from hinsight_core.compiled import one_ahead
from hinsight_core.errors import InvalidInput, TooLarge, listing

_DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe", "::": "::", " ": "space"}


def read_delimited(
    head: bytes, rest: Iterator[bytes], wanted: Wanted, options: FileOptions, read_as: ReadAs
) -> Iterator[Batch]:
    following = next(rest, b"")
    delimiter, quotes, layout = _settle(head, not following, wanted, options)
    read_as.format = "tsv" if delimiter == "\t" else "csv"
    read_as.delimiter, read_as.quoted = delimiter, quotes != Quotes.LITERAL
    cutter = Cutter(layout, read_as)
    splits = _splits(head, chain([following], rest) if following else rest, delimiter, quotes)
    for split in one_ahead(splits) if following and usable_cores() > 1 else splits:
        yield cutter.cut(split.rows)
        _check(split)


def _splits(head: bytes, rest: Iterator[bytes], delimiter: str, quotes: Quotes) -> Iterator[Split]:
    text, line = head, 1
    for block in chain(rest, [b""]):
        yield (split := split_rows(text, delimiter, quotes, line, is_last=not block))
        text, line = text[split.used :] + block, split.next_line


def _check(split: Split) -> None:
    line = split.next_line
    if split.unclosed:
        raise InvalidInput(
            f"Line {line} opens a quote that is not closed at the end of its cell. Close it and double the quotes "
            "inside it, or add quoted=false if quotes are ordinary characters in this file.",
            line=line,
        )
    if split.too_long:
        message = f"Line {line} is longer than the limit of {LINE_BYTES:,} bytes. Check its line end and its quotes."
        raise TooLarge(message, line=line, limit=LINE_BYTES)


def _settle(head: bytes, is_whole: bool, wanted: Wanted, options: FileOptions) -> tuple[str, Quotes, Layout]:
    """The delimiter under which a row names the columns, or else the one that gives an even table."""
    hint = re.match(rb'"?sep=([\t,;|])"?[\t,;]*[\r\n]', head)
    given = options.delimiter or (hint and hint[1].decode())
    candidates = [given] if given else [each for each in _DELIMITERS if each.encode() in head] or [","]
    readings: dict[str, tuple[Quotes, list[Line]]] = {}
    failed = None
    for delimiter in candidates:
        quotes, split = _split_head(head, is_whole, delimiter, options.quoted)
        top = split.rows.top()[bool(hint) :]
        if options.header is not False and (layout := named_layout(top, wanted)):
            return delimiter, quotes, layout
        if top:
            readings[delimiter] = quotes, top
        failed = failed or split
    if not readings:
        if failed:
            _check(failed)
        raise InvalidInput("The file starts with no rows. Send a header and rows, or remove the blank lines.", line=1)
    delimiter = _most_even({delimiter: top for delimiter, (_, top) in readings.items()}, wanted)
    quotes, top = readings[delimiter]
    return delimiter, quotes, numbered_layout(top, wanted, options.header)


def _split_head(head: bytes, is_whole: bool, delimiter: str, quoted: bool | None) -> tuple[Quotes, Split]:
    quotes = Quotes.LITERAL if quoted is False else Quotes.ENCLOSE
    if quoted is not None or delimiter != "\t":
        return quotes, split_rows(head, delimiter, quotes, 1, is_whole)
    # Some programs quote the cells of a TSV and some never do. One that does leaves no stray quote.
    quotes = Quotes.ENCLOSE if head.startswith(b'"') else Quotes.WARY
    split = split_rows(head, delimiter, quotes, 1, is_whole)
    if split.stray_quotes or split.unclosed:
        return Quotes.LITERAL, split_rows(head, delimiter, Quotes.LITERAL, 1, is_whole)
    return quotes, split


def _most_even(tops: dict[str, list[Line]], wanted: Wanted) -> str:
    shares, widths = {}, {}
    for delimiter, top in tops.items():
        rows = table_lines(top) or top
        widths[delimiter], count = Counter(len(cells) for _, cells in rows).most_common(1)[0]
        shares[delimiter] = count / len(rows) if widths[delimiter] > 1 else 0
    # Spaces are common inside cells, so they count only where nothing else parts most rows.
    best = max((share for delimiter, share in shares.items() if delimiter != " "), default=0)
    if best <= 0.5 and shares.get(" ", 0) > best:
        return " "
    tied = [delimiter for delimiter, share in shares.items() if share == best]
    fitting = [each for each in tied if each != " " and not wanted.lacks(wanted.numbered(widths[each]))]
    if best and len(fitting) > 1 and "\t" not in fitting:
        choices = listing(f"delimiter={_DELIMITERS[each]}" for each in fitting)
        raise InvalidInput(f"The rows can be split in more than one way. Choose one of {choices}.", line=1)
    return (fitting or tied or list(tops))[0]
