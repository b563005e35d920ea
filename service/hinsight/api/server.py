"""Run the API, in one process or several."""

import os
import tempfile
from contextlib import nullcontext

import uvicorn
from fastapi import FastAPI

from hinsight.processes import die_with_parent, lasting_objects, prepare_process
from hinsight.settings import Settings

_DRAIN_SECONDS = 20


def run_api(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT, and then finish the requests under way."""
    settings.check_exposure()
    # Further processes are spawned, and find their settings in the environment, where any keys already are.
    passed = settings.model_dump(mode="json", exclude={"api_key", "keys"}, exclude_none=True)
    os.environ.update({f"HINSIGHT_{name.upper()}": str(value) for name, value in passed.items()})
    with tempfile.TemporaryDirectory(prefix="hinsight-metrics-") if settings.workers > 1 else nullcontext() as folder:
        if folder is not None:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            f"{__name__}:application",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            http="hinsight.api.connections:Connection",
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=30,
        )


def application() -> FastAPI:
    settings = Settings()
    prepare_process(settings)
    # Imported late: the metrics library looks for its shared folder as it loads.
    with lasting_objects():
        from hinsight.api.app import create_app
    if settings.workers > 1:
        die_with_parent()
    return create_app(settings)
