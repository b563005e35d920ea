"""Everything that an operator can set, as HINSIGHT_* environment variables."""

import ipaddress
import os
import sys
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, ByteSize, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from hinsight_core.errors import InvalidInput

SHORTEST_PUBLIC_KEY = 16
_FEWEST_STALE_CHANGES = 1000


def default_data_dir() -> Path:
    # Under root, Postgres runs as another user, who cannot get through root's home.
    if os.geteuid() == 0 and sys.platform == "linux":
        return Path("/var/lib/hinsight")
    return platformdirs.user_data_path("hinsight")


class Key(BaseModel, frozen=True, extra="forbid", hide_input_in_errors=True):
    key: SecretStr = Field(min_length=1)
    access: Literal["read", "write"] = "read"
    graphs: frozenset[str] | None = Field(None, description="The graphs that the key may use; null means all.")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HINSIGHT_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    database_url: str | None = Field(
        None, repr=False, description="A `postgresql://` URL. Unset, `serve` runs its own."
    )
    data_dir: Path = Field(
        default_factory=default_data_dir, description="Holds the embedded database, model cache and spooled uploads."
    )
    host: str = Field("127.0.0.1", description="The address to listen on. Anything but loopback needs a key.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on.")
    workers: int = Field(1, ge=1, le=256, description="API processes.")
    api_key: SecretStr | None = Field(None, description="A key that may read and write every graph.")
    keys: tuple[Key, ...] = Field((), description="More keys, as a JSON list of `{key, access, graphs}`.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least level logged.")
    log_reads: bool = Field(False, description="Log every request, and not only writes and failures.")

    query_seconds: float = Field(30, gt=0, description="The longest that a query may take, by estimate or the clock.")
    stalled_client_seconds: float = Field(20, gt=0, description="How long a caller may stall a request or its reply.")
    connections: int = Field(4096, ge=8, description="The most connections that an API process holds.")
    upload_bytes: ByteSize = Field(ByteSize(4 << 30), ge=1, description="The largest upload, also once decompressed.")
    upload_rows: int = Field(100_000_000, ge=1, description="The most rows in an upload.")
    queued_models: int = Field(8, ge=1, description="The most models of one graph that may be queued or running.")
    training_memory: ByteSize | None = Field(
        None, description="The most memory that a training may be estimated to need. Unset, 80% of the machine's."
    )
    training_work: float = Field(1e15, gt=0, description="The most multiply-adds that training vectors may take.")
    training_attempts: int = Field(3, ge=1, description="How often a training is started before a crash fails it.")
    stalled_seconds: float = Field(15, ge=1, description="How long a worker may be silent before its job is retried.")
    fresh_edges: int = Field(250_000, ge=1, description="Net changes since training that make any model stale.")
    fresh_share: float = Field(0.2, gt=0, description="The share of a graph's size that does, from 1,000 changes on.")
    retrain_seconds: float = Field(86_400, gt=0, description="The longest that a change waits to be trained on.")
    kept_models: int = Field(5, ge=1, description="Ready models kept for each graph. The live one is always kept.")
    purge_seconds: float = Field(86_400, ge=0, description="How long after an erasure its bytes are purged unasked.")
    loaded_models: int = Field(64, ge=1, description="The most models that an API process keeps open.")
    cache_bytes: ByteSize = Field(ByteSize(32 << 30), ge=0, description="The size of the model cache on each host.")

    dask_scheduler: str | None = Field(
        None, description="A Dask scheduler whose cluster trains every model. It needs `tls://`, unless on loopback."
    )
    dask_tls_ca: Path | None = Field(None, description="The certificate of the Dask cluster's authority.")
    dask_tls_cert: Path | None = Field(None, description="The certificate that a worker shows to the Dask cluster.")
    dask_tls_key: Path | None = Field(None, description="The private key of that certificate.")

    @property
    def all_keys(self) -> tuple[Key, ...]:
        return (*self.keys, Key(key=self.api_key, access="write")) if self.api_key else self.keys

    @property
    def required_database_url(self) -> str:
        if self.database_url is None:
            raise InvalidInput("Set HINSIGHT_DATABASE_URL, or use `hinsight serve`, which runs its own Postgres.")
        return self.database_url

    def is_stale(self, changes: int, size: int) -> bool:
        """Whether a model of a graph of `size` should be trained again after so many net `changes`."""
        return changes > min(self.fresh_edges, max(self.fresh_share * size, _FEWEST_STALE_CHANGES))

    def check_exposure(self) -> None:
        """Refuse to be reachable from other machines without keys that resist guessing."""
        if is_loopback(self.host):
            return
        lengths = [len(each.key.get_secret_value()) for each in self.all_keys]
        if min(lengths, default=0) < SHORTEST_PUBLIC_KEY:
            raise InvalidInput(
                f"To listen on {self.host}, set HINSIGHT_API_KEY or HINSIGHT_KEYS, with every key at least "
                f"{SHORTEST_PUBLIC_KEY} characters long. Without keys, hinsight listens on loopback only."
            )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
