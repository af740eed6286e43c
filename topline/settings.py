"""Where are the servers? `TOPLINE_*` variables, over what `topline up` wrote in its home."""

import os
from pathlib import Path

from pydantic import Field, PositiveFloat, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    JsonConfigSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from topline.errors import BadInputError, UnavailableError, first_problem


def home() -> Path:
    return Path(os.environ.get("TOPLINE_HOME") or "~/.topline").expanduser().resolve()


def running_settings_file() -> Path:
    """Exists only between `topline up` and `topline down`."""
    return home() / "run" / "settings.json"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TOPLINE_", env_ignore_empty=True)

    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    triton_address: str | None = None
    """`host:port` of Triton's gRPC service. Without one, models run inside each worker."""
    api_url: str | None = None
    """As farms reach it."""
    api_certificate: Path | None = None
    """For devices to pin, where no public authority signed it."""
    grafana_database_password: SecretStr | None = None
    """Migrating lets the read-only role `topline_grafana` sign in with it."""
    metrics_url: str | None = None
    prometheus_url: str | None = None
    smtp_url: SecretStr | None = None
    """`smtps://user:password@host:465`, or `smtp://` for STARTTLS."""
    mail_from: str = "topline@localhost"
    store_url: str = Field(default_factory=lambda: str(home() / "clips"))
    store_max_gb: PositiveFloat = 20
    store_max_days: PositiveFloat = 90
    redis_max_mb: int = Field(default=1024, ge=32)
    """For the Redis that `topline up` starts."""

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], *_: object, **sources: PydanticBaseSettingsSource
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        running = JsonConfigSettingsSource(settings_cls, running_settings_file())
        return sources["init_settings"], sources["env_settings"], running

    @property
    def database(self) -> str:
        return _needed(self.database_url, "TOPLINE_DATABASE_URL")

    @property
    def grafana_password(self) -> str | None:
        secret = self.grafana_database_password
        return secret.get_secret_value() if secret else None

    @property
    def redis(self) -> str:
        return _needed(self.redis_url, "TOPLINE_REDIS_URL")


def load() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        name, _, problem = first_problem(error).partition(":")
        raise BadInputError(f"TOPLINE_{name.upper()}:{problem}") from error


def _needed(url: SecretStr | None, variable: str) -> str:
    if url is None:
        raise UnavailableError(f"the platform is not running; run topline up, or set {variable}")
    return url.get_secret_value()
