"""Encodes each picture, sound and sentence once, for all training runs."""

import hashlib
import sqlite3
from collections.abc import Callable

from mirepoix import paths
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_lab.local import ENCODER_SERVICES, LocalModels


class Embeddings:
    """Keyed by the content, the service's settings and its encoders' versions."""

    def __init__(self, models: LocalModels) -> None:
        self.models = models
        paths.cache().mkdir(parents=True, exist_ok=True)
        file = paths.cache() / "embeddings.sqlite"
        file.touch(0o600)
        self._cache = sqlite3.connect(file, timeout=60, isolation_level=None)
        self._cache.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS encodings (key BLOB PRIMARY KEY, encoding BLOB)"
        )

    def of(
        self, observation: Observation, change: Callable[[Observation], Observation] | None = None
    ) -> Encoding:
        """A sound's holds its transcript's embeddings too, but never the words.

        `change` alters the observation first, and must always do so in the same way.
        """
        content = observation.WhichOneof("content") or ""
        digest = hashlib.sha256(f"{self._makers(content)} {change and change.__name__}".encode())
        digest.update(observation.picture.data or observation.sound.data)
        digest.update(observation.text.encode())
        key = digest.digest()
        row = self._cache.execute("SELECT encoding FROM encodings WHERE key = ?", [key]).fetchone()
        if row:
            return Encoding.FromString(row[0])
        encoding = self.models.encode([change(observation) if change else observation])[0]
        if encoding.transcript:
            words = self.models.encode([Observation(text=encoding.transcript)])[0]
            encoding.embeddings.extend(words.embeddings)
            encoding.ClearField("transcript")
        self._cache.execute(
            "REPLACE INTO encodings VALUES (?, ?)", [key, encoding.SerializeToString()]
        )
        return encoding

    def _makers(self, content: str) -> str:
        name = ENCODER_SERVICES[content]
        encoders = self.models.service(name).encoders
        versions = {each: encoder.version for each, encoder in encoders.items()}
        made = f"{name} {versions} {self.models.settings.services.get(name)}"
        return made + self._makers("text") if content == "sound" else made
