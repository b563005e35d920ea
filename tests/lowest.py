"""Print the lowest versions that pyproject.toml allows, as pip constraints, or run the demo to its end.

python -m tests.lowest constraints
python -m tests.lowest demo
"""

import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path


def constraints():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    for requirement in (*project["dependencies"], *project["optional-dependencies"]["dask"]):
        name, floor = re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement).groups()
        print(f"{name}=={floor}")


def demo():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        command = [sys.executable, "-u", "-m", "hinsight.cli", "demo", "--port", "0", "--data-dir", f"{folder}/data"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            for line in process.stdout:
                print(line, end="")
                if line.startswith("Serving at"):
                    process.terminate()
                    return
    sys.exit("The demo ended early.")


if __name__ == "__main__":
    {"constraints": constraints, "demo": demo}[sys.argv[1]]()
