"""Where services keep their tables."""

from pydantic import Field, SecretStr, field_validator

from mirepoix.options import Options


class DatabaseSettings(Options):
    url: SecretStr = Field(
        SecretStr(""),
        description="postgresql://USER@HOST/NAME, with any of libpq's options, such as "
        "?sslmode=verify-full. Empty means SQLite, in the home folder.",
    )
    password: SecretStr = Field(SecretStr(""), description="It replaces any in the URL.")
    connections: int = Field(
        8, ge=4, le=200, description="The most that one service, in one process, opens."
    )
    timeout_s: float = Field(
        5, ge=2, le=600, description="How long PostgreSQL may take to connect or to answer."
    )

    @field_validator("url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value().strip()
        if text and not text.startswith(("postgresql://", "postgres://")):
            raise ValueError("it must start with postgresql://, or be empty for SQLite")
        return SecretStr(text)
