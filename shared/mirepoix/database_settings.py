"""Where services keep their tables."""

from pydantic import Field, SecretStr

from mirepoix.options import Options


class DatabaseSettings(Options):
    url: SecretStr = Field(
        SecretStr(""), description="postgresql://USER@HOST/NAME. Empty means SQLite, at home."
    )
    password: SecretStr = Field(SecretStr(""), description="Unless it is in the URL.")
