"""The tiny model that kernels are warmed on. One process of a host trains it, so that none compiles what another is."""

import shutil
from contextlib import suppress
from pathlib import Path

from hinsight.storage.model_cache import ModelCache
from hinsight_core.intrinsics.caching import package_digest
from hinsight_core.model.model import Model
from hinsight_core.model.warmup import sample_model


def shared_sample(data_dir: Path, *, train: bool = False) -> Model:
    """A sample that is kept from before spares loading the kernels of training, unless the caller will `train`."""
    cache = ModelCache(data_dir, f"warm-up-{package_digest().hex()[:8]}")
    for outdated in set(data_dir.glob("warm-up*")) - {cache.folder}:
        shutil.rmtree(outdated, ignore_errors=True)
    with cache.locked():
        if (kept := cache.open_any()) is None:
            model = sample_model()
            with suppress(OSError):
                cache.write(model)
            return model
    return sample_model() if train else kept
