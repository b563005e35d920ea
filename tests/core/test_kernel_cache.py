import os
import shutil
import subprocess
import sys
from pathlib import Path

import hinsight_core

HELPER = "from hinsight_core.compiled import inlined\n@inlined\ndef step(): return {}\n"
KERNEL = (
    "from hinsight_core.compiled import kernel\nfrom hinsight_core.helper import step\n"
    "@kernel\ndef answer(): return step()\n"
)
ASK = "from hinsight_core.caller import answer; print(answer(), len(answer.stats.cache_hits))"


def test_a_kernel_is_loaded_from_disk_until_a_helper_in_another_file_changes(tmp_path):
    package = tmp_path / "hinsight_core"
    shutil.copytree(Path(hinsight_core.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "caller.py").write_text(KERNEL)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}

    def answer_and_hits(step):
        (package / "helper.py").write_text(HELPER.format(step))
        return subprocess.check_output([sys.executable, "-B", "-c", ASK], cwd=tmp_path, env=environment).split()

    assert [answer_and_hits(step) for step in (1, 1, 2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]
