"""The call Feel."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from mirepoix.errors import DeniedError, InvalidInputError, PreconditionError
from mirepoix.host import Host
from mirepoix.names import MAX_TEXT, check_name
from mirepoix.options import suggestion
from mirepoix.runner.call import Call
from mirepoix.v1.classification_service_pb2 import FeelRequest, FeelResponse
from mirepoix_classification.emotion.classes import PRESETS, SENSES
from mirepoix_classification.emotion.cues import CueFinder, Cues
from mirepoix_classification.emotion.head import CONTEXT_LINES
from mirepoix_classification.emotion.judging import judge
from mirepoix_classification.emotion.preset import Preset
from mirepoix_classification.emotion.settings import EmotionSettings
from mirepoix_classification.emotion.words import Line

MAX_UTTERANCES = 1000
MAX_EXPLAINED = 32
MAX_MEDIA, MAX_MEDIA_IN_ALL = 8, 32


class Feeler:
    """Making one loads nothing."""

    def __init__(self, settings: EmotionSettings, host: Host) -> None:
        self._settings, self._kitchens = settings, host.kitchens
        self._presets = {name: Preset(name, host) for name in PRESETS}
        self.preset = self._presets[settings.preset]
        self.finder = CueFinder(host)

    def load(self) -> None:
        """All that a call could need, apart from what is missing or left out."""
        with suppress(PreconditionError):
            self.finder.load()
        for preset in self._presets.values():
            for modality in SENSES:
                with suppress(PreconditionError):
                    preset.load(modality)

    def feel(self, request: FeelRequest, call: Call) -> FeelResponse:
        self._check_allowed(request.kitchen, call)
        _check(request)
        preset = self._presets.get(request.preset, self.preset)
        cues = list(self._cues(request, call))
        cases = list(zip(cues, _lines(request, cues), strict=True))
        return FeelResponse(feelings=judge(preset, cases, request.explain_words, call))

    def _check_allowed(self, kitchen: str, call: Call) -> None:
        check_name("kitchen", kitchen)
        call.caller.check_kitchens(kitchen)
        if kitchen:
            if not self._kitchens.get(kitchen).emotion:
                raise PreconditionError(f"emotion is off in the kitchen {kitchen!r}")
        elif call.caller.kitchens is not None:
            raise DeniedError(f"the token '{call.caller.name}' must name one of its kitchens")
        elif not self._settings.outside_kitchens:
            raise PreconditionError(
                "name a kitchen that has emotion on: classification.emotion.outside_kitchens is off"
            )

    def _cues(self, request: FeelRequest, call: Call) -> Iterator[Cues]:
        published = (request.preset or self._settings.preset) == "published"
        for index, utterance in enumerate(request.utterances):
            try:
                yield self.finder.cues(utterance, published, call)
            except InvalidInputError as error:
                which = f"utterances[{index}]: " if len(request.utterances) > 1 else ""
                raise InvalidInputError(f"{which}{error}") from error


def _check(request: FeelRequest) -> None:
    utterances, most = (
        request.utterances,
        MAX_EXPLAINED if request.explain_words else MAX_UTTERANCES,
    )
    if request.preset and request.preset not in PRESETS:
        name = request.preset[:64]
        raise InvalidInputError(f"there is no preset {name!r}. {suggestion(name, PRESETS)}")
    if not 0 < len(utterances) <= most:
        raise InvalidInputError(f"send from 1 to {most:,} utterances")
    counts = [len(each.media) for each in utterances]
    if max(counts) > MAX_MEDIA or sum(counts) > MAX_MEDIA_IN_ALL:
        raise InvalidInputError(
            f"at most {MAX_MEDIA} files are judged together, and {MAX_MEDIA_IN_ALL} in one call"
        )
    if request.earlier_lines and not request.dialogue:
        raise InvalidInputError("earlier_lines go with dialogue")
    texts = (*request.earlier_lines[-CONTEXT_LINES:], *(each.text for each in utterances))
    if max(map(len, texts)) > MAX_TEXT:
        raise InvalidInputError(f"a text is longer than {MAX_TEXT:,} characters")


def _lines(request: FeelRequest, cues: Iterable[Cues]) -> Iterator[Line]:
    earlier = tuple(filter(None, map(str.strip, request.earlier_lines[-CONTEXT_LINES:])))
    for utterance, each in zip(request.utterances, cues, strict=True):
        yield Line(each.text, each.heard, earlier if request.dialogue else None)
        if each.text:
            earlier = (*earlier, each.text)[-CONTEXT_LINES:]
        elif not utterance.media:
            earlier = ()
