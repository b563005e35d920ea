"""How large an upload and its parts may be."""

from dataclasses import dataclass

from hinsight_core.errors import TooLarge

HEAVIEST = 3.4028235e38  # The largest float32, as it is written.
ID_BYTES = 1024
NAME_BYTES = 4096
WORDS_BYTES = 64 << 10
NAME_CHARACTERS = {"node type": 64, "edge type": 256, "attribute": 64}
LINE_BYTES = 1 << 20  # One row of a table, or one JSON record.
NODE_TYPES = 256
RELATIONS = 1024
ATTRIBUTES = 256  # Of one node type.
VECTOR_DIMENSIONS = 4096
COLUMNS = 16_384
COLUMN_BYTES = (1 << 31) - 1  # Of one column in a file of nodes.

# A workbook is read whole, and so is Parquet that comes gzipped.
WHOLE_FILE_BYTES = 64 << 20
WORKBOOK_CELLS = 20_000_000  # Of one sheet, from A1 to its last row and column.
WORKBOOK_TEXT_BYTES = 512 << 20
WORKBOOK_MEMORY_BYTES = 1792 << 20

# Edge lists shrink 5 to 30 times. What unpacks to far more would cost the server much and the sender nothing.
EXPANSION = 200
EXPANSION_FREE_BYTES = 8 << 20


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 4 << 30  # As sent, and again once unpacked.
    rows: int = 100_000_000

    def check_bytes(self, count: int) -> None:
        if count > self.upload_bytes:
            message = f"The upload is larger than the limit of {self.upload_bytes:,} bytes; send it in several parts."
            raise TooLarge(message, limit=self.upload_bytes)

    def check_unpacked(self, count: int, packed: int) -> None:
        self.check_bytes(count)
        if count > max(EXPANSION_FREE_BYTES, EXPANSION * packed):
            message = f"The upload unpacks to over {EXPANSION} times its size; send it as uncompressed text."
            raise TooLarge(message, limit=EXPANSION)

    def check_rows(self, count: int) -> None:
        if count > self.rows:
            message = f"The upload has more than the limit of {self.rows:,} rows; send it in several parts."
            raise TooLarge(message, limit=self.rows)
