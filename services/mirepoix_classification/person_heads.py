"""Heads that say whether someone is in the kitchen."""

from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.v1.detection_pb2 import Finding
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix_classification.trained import TrainedHead

PERSON, NOBODY = "person", "nobody"


def means_person(label: str) -> bool:
    """A label is a class, or a kind within one, such as "person/chopping"."""
    return label.partition("/")[0] == PERSON


class _PersonHead(TrainedHead):
    def __init__(self, settings: TrainedHead.Settings, host: Host) -> None:
        super().__init__(settings, host)
        # With no label for nobody, it would report a person for ever.
        if {means_person(label) for label in self.linear.card.labels} != {True, False}:
            raise PreconditionError(
                f"the {self.file} head in {self.folder} needs labels for {PERSON} and {NOBODY}"
            )

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        scores = self.scores(embedding)
        return Finding(person=min(1.0, sum(scores[each] for each in scores if means_person(each))))


class PersonSeenHead(_PersonHead):
    """Someone is in view, or only their hands or arms."""

    file = "person-seen"


class PersonHeardHead(_PersonHead):
    """Someone is heard at work. A voice does not count, as it may be a television's."""

    file = "person-heard"
