"""Progress bars, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from hinsight.cli.showing import aside, printable
from hinsight.client.bodies import OnBytes
from hinsight.client.models import OnModel
from hinsight.client.replies import Model


def _bar() -> Progress:
    columns = SpinnerColumn(), BarColumn(30), TaskProgressColumn(), TimeElapsedColumn()
    description = TextColumn("{task.description}", markup=False)
    return Progress(*columns, description, console=aside, transient=True, disable=not aside.is_terminal)


@contextmanager
def upload_bar() -> Iterator[OnBytes]:
    with _bar() as bar:
        task = bar.add_task("Sending", total=None)

        def update(sent: int, size: int) -> None:
            # One short of the end, to keep the clock running while the service reads the file.
            description = f"Sending {size / 1e6:,.1f} MB" if sent < size else "Checking and storing"
            bar.update(task, completed=sent, total=size + 1, description=description)

        yield update


@contextmanager
def training_bar() -> Iterator[OnModel]:
    """Where there is no terminal, each stage gets a line."""
    with _bar() as bar:
        task = bar.add_task("Waiting for a worker", total=1)
        last_stage = None

        def update(model: Model) -> None:
            nonlocal last_stage
            if model["status"] != "running" or (progress := model["progress"]) is None:
                return
            stage = printable(progress["stage"])
            loss = "" if progress["loss"] is None else f", loss {progress['loss']:.4g}"
            bar.update(task, completed=progress["fraction"], description=f"Training: {stage}{loss}")
            if bar.disable and stage != last_stage:
                aside.print(f"{progress['fraction']:4.0%} {stage}")
            last_stage = stage

        yield update
