"""Show the start of a file as an upload would read it, and try out the uploads that it suggests."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from hinsight.formats.batches import Batch, Reading, joined
from hinsight.formats.columns import OTHER, Wanted, is_number
from hinsight.formats.edges import edge_columns, gather_edges
from hinsight.formats.limits import Limits
from hinsight.formats.names import gather_names, name_columns
from hinsight.formats.naming import Naming
from hinsight.formats.options import EdgeOptions, FileOptions, NameOptions, PreviewOptions
from hinsight.formats.profiles import Profile
from hinsight.formats.reading import read_batches
from hinsight.formats.reports import ColumnReport, FileReport, Preview, Question, Suggestion
from hinsight.formats.suggesting import suggest
from hinsight.formats.unpacking import Body
from hinsight_core.errors import HinsightError
from hinsight_core.graph.schema import Schema

_SAMPLE_ROWS = 50_000
_SAMPLE_BYTES = 16 << 20
_SHOWN_ROWS = 20
_SHOWN_CHARACTERS = 200
_MOST_COLUMNS = 200
_MOST_OFFERS = 5
_MOST_QUESTIONS = 5
_TYPES = {"source_type": "source_column", "target_type": "target_column", "type": "id_column"}


def preview(body: Body, options: PreviewOptions, stored: Schema, limits: Limits) -> Preview:
    reading = Reading(options, limits, sample=_SAMPLE_ROWS, partial=options.partial)
    sample, is_whole = _sample(body, reading)
    columns = [Profile(sample, role) for role in sample.cells]
    given = options.model_dump(include=set(FileOptions.model_fields), exclude_defaults=True)
    if reading.read_as.header is not None and any(is_number(each.name) for each in columns):
        given["header"] = reading.read_as.header
    given |= {"sheet": reading.read_as.sheet} if len(reading.sheets) > 1 else {}
    uploads = suggest(columns, Naming(options.filename, stored))
    offers = [upload for upload in uploads if not upload.recommended][_MOST_OFFERS:]
    uploads = [upload for upload in uploads if upload not in offers]
    is_plain_text = all(each.kind in ("text", "empty") and not each.is_key and not each.is_name for each in columns)
    is_in_doubt = reading.read_as.header and options.header is None and is_plain_text
    for upload in uploads:
        missing = list(dict.fromkeys(options.missing + upload.parameters.get("missing", [])))
        parameters = given | upload.parameters | {"missing": missing}
        upload.parameters = {name: value for name, value in parameters.items() if value != []}
        if is_in_doubt:
            question = "Does the first row name the columns? If not, preview the file again with header=false."
            upload.questions.append(Question(parameter="header", question=question, choices=[True, False]))
        _try_out(upload, sample, stored)
    cells = (column.texts[:_SHOWN_ROWS].to_pylist() for column in columns)
    return Preview(
        read_as=reading.read_as.model_copy(update={"columns": {}}),
        sheets=reading.sheets,
        columns=[
            ColumnReport(name=each.name, kind=each.kind, empty=each.empty, distinct=len(each.distinct))
            for each in columns
        ],
        rows=[[cell[:_SHOWN_CHARACTERS] for cell in row] for row in zip(*cells, strict=True)],
        sampled=len(sample),
        complete=is_whole and not options.partial,
        uploads=uploads,
    )


def _sample(body: Body, reading: Reading) -> tuple[Batch, bool]:
    """The first rows, and whether they are all."""
    batches, size, is_whole = [], 0, True
    with closing(read_batches(body, Wanted(("edges", "nodes"), others=True), reading)) as coming:
        for batch in coming:
            batches.append(batch)
            size += sum(column.nbytes for column in batch.cells.values())
            if reading.rows > _SAMPLE_ROWS or size > _SAMPLE_BYTES:
                is_whole = False
                break
    labels = reading.read_as.columns
    no_rows = Batch(reading, dict.fromkeys(labels, pa.array([], pa.string())), labels, np.empty(0, np.int64))
    sample = joined(batches or [no_rows])
    sample.cells = dict(list(sample.cells.items())[:_MOST_COLUMNS])
    return sample.take(np.arange(min(len(sample), _SAMPLE_ROWS))), is_whole


def _try_out(upload: Suggestion, sample: Batch, stored: Schema) -> None:
    """Read the sample as `upload` says. Each refusal becomes a question, and is then answered on trial."""
    trial: dict[str, Any] = {}
    for name, column in _TYPES.items():
        if upload.parameters.get(name, "") is None:
            del upload.parameters[name]
            question = f"What type of node does the column {upload.parameters.get(column, 'id')!r} hold?"
            upload.questions.append(Question(parameter=name, question=question, choices=list(stored.node_types)))
            trial[name] = name
    for _ in range(_MOST_QUESTIONS):
        try:
            report = _read(upload.route, upload.parameters | trial, sample, stored)
        except ValidationError:  # A column's name is too long to be a parameter.
            return
        except HinsightError as error:
            name, choices = str(error.facts.get("parameter", "")), error.facts.get("choices")
            if name == "whole_ids":
                upload.parameters[name] = True
                upload.notes.append(f"The ids in {error.facts['column']} are taken without their decimal zero.")
                continue
            if not name:
                upload.notes.append(str(error))
                upload.recommended = False
                return
            choices = [True] if name == "skip_bad_rows" else choices if isinstance(choices, list) else []
            upload.questions.append(Question(parameter=name, question=str(error), choices=choices))
            if not choices or name in trial:
                return
            trial[name] = choices[:1] if name in ("missing", "directed") else choices[0]
        else:
            if "skip_bad_rows" not in trial:
                upload.notes += report.notes
                if reasons := ", ".join(f"{count:,} ({reason})" for reason, count in report.skipped_by.items()):
                    upload.notes.append(f"Left out of the first {len(sample):,} rows: {reasons}.")
            return


def _read(route: str, parameters: dict[str, Any], sample: Batch, stored: Schema) -> FileReport:
    options = EdgeOptions(**parameters) if route == "edges" else NameOptions(**parameters)
    wanted = edge_columns(options) if isinstance(options, EdgeOptions) else name_columns(options)
    names = [role.removeprefix(OTHER) for role in sample.cells]
    roles = {role: OTHER + names[at] for role, at in wanted.locate(names).items()}
    reading = Reading(options, sample.reading.limits, rows=len(sample))
    labels = {role: sample.labels[other] for role, other in roles.items()}
    reading.read_as = sample.reading.read_as.model_copy(
        update={"columns": labels, "time_format": options.time_format, "decimal": options.decimal}
    )
    batch = replace(
        sample,
        reading=reading,
        labels=labels,
        cells={role: sample.cells[other] for role, other in roles.items()},
        textual={role for role, other in roles.items() if other in sample.textual},
        absent={},
    )
    batches = [batch] if len(batch) else []
    if isinstance(options, EdgeOptions):
        return gather_edges(batches, options, stored, reading).report
    return gather_names(batches, options, stored, reading).report
