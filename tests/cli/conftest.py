import os
import sys
from typing import NamedTuple

import pytest

from hinsight.cli import main
from tests.demo_shop import rivals, store  # noqa: F401


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def hinsight(service_url, monkeypatch, capsys):
    """Run a command against the test service. It must end with the `code` given."""
    for name in [name for name in os.environ if name.startswith("HINSIGHT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HINSIGHT_URL", service_url)

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["hinsight", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        ran = Ran(ended.value.code or 0, *capsys.readouterr())
        assert ran.code == code, ran.err
        return ran

    return run
