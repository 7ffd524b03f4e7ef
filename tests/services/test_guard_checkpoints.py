import random
from pathlib import Path

from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.host import Host
from mirepoix_guard.service import GuardService
from mirepoix_guard.settings import GuardSettings

STORED = Path(__file__).with_name("guard_state_format_1.json").read_bytes()


def test_a_damaged_checkpoint_costs_no_other_kitchen_its_incidents():
    guard = GuardService(GuardSettings(), Host(EmbeddedBus(), None)).handlers["guard"]
    expected = list(guard.restore({"sound": STORED}))
    assert expected
    damaged = [b'{"x":' + b"[" * 5000, STORED.replace(b'"last_alert":"', b'"last_alert":"A')]
    for at in random.Random(0).sample(range(len(STORED)), 30):
        damaged.append(STORED[:at] + bytes([STORED[at] ^ 0x80]) + STORED[at + 1 :])
    for each in damaged:
        restored = guard.restore({"damaged": each, "sound": STORED})
        assert [one for one in restored if one.key == "sound"] == expected
