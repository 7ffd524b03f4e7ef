"""Kitchens with three sensors and a limit of their own each. One in a hundred is in alarm."""

from pathlib import Path

from benchmarks.scale.stopwatch import Stopwatch
from mirepoix.access import SEND
from mirepoix.client import Client, readings
from mirepoix.v1.observation_pb2 import QUANTITY_PAN_TEMPERATURE, Observation
from tests.support import eventually

SIZES, UNIT = (1000, 10_000), "kitchens"
FIELDS = "pan-temperature", "air-temperature", "hob-power"


def measure(watch: Stopwatch, size: int) -> None:
    names = [f"k{number}" for number in range(size)]
    write_set_up(watch.folder / "kitchens.yaml", names)
    with watch.serving("gateway", "guard", note="in a new home") as client:
        watch.command("kitchens apply kitchens.yaml", grows=True, once=True)
        guarding(watch, client, names)
        looking(watch, names[1])
        answering(watch, client, names)
        tokens(watch, names)
    with watch.serving("gateway", "guard", note="restarted", grows=True) as client:
        setting_up(watch, client, names)


def write_set_up(file: Path, names: list[str]) -> None:
    lines = ["kitchens:"]
    for number, name in enumerate(names):
        limits = f"{{clear_after_s: {60 + number / len(names):.6f}}}"
        lines.append(f"  {name}: {{time_zone: Europe/Rome, groups: [a], limits: {limits}}}")
    lines.append("mappings:")
    lines += (
        f"- {{device: hub-{name}, field: {field}, kitchen: {name}, quantity: {field}}}"
        for name in names
        for field in FIELDS
    )
    file.write_text("\n".join(lines))


def reading_of(name: str, pan: float) -> Observation:
    values = dict(zip(FIELDS, [(pan, "°C"), (21, "°C"), (0, "W")], strict=True))
    return readings(name, values, source=f"hub-{name}")


def guarding(watch: Stopwatch, client: Client, names: list[str]) -> None:
    sent = [reading_of(name, 20 if at % 100 else 330) for at, name in enumerate(names)]

    def first_readings() -> None:
        client.ingest(*sent)
        eventually(lambda: client.status(names[-1]).kitchens[0].sensors, 120)

    watch.time(
        "Gateway.Ingest", first_readings, note="until all are guarded", grows=True, once=True
    )
    watch.call("Gateway.Ingest", observations=sent[1:2], note="one")
    for name in names[::100]:
        eventually(lambda name=name: client.status(name).open_alerts, 120)


def looking(watch: Stopwatch, name: str) -> None:
    watch.call("Gateway.ListKitchenSummaries", note="the worst 100")
    watch.call("Gateway.ListKitchenSummaries", matching="k12", note="a search")
    watch.post("Gateway.ListKitchenSummaries", note="the worst 100")
    watch.call("Gateway.GetStatus", note="a page")
    watch.call("Gateway.GetStatus", kitchen=name, note="of one")
    watch.post("Gateway.GetStatus", kitchen=name, note="of one")
    watch.call("Gateway.ListKitchens", note="a page")
    watch.call("Gateway.ListAuditEntries", note="a page")
    watch.call("Gateway.ListFieldChoices", reading={"sensor": "probe", "value": 20, "unit": "°C"})
    watch.call("Gateway.Watch", first=True, note="until the first alert")
    watch.call("Gateway.WatchKitchen", kitchen=name, first=True, note="until the first charts")
    watch.call("Gateway.Record", kitchen=name, first=True, once=True, note="until it starts")
    watch.command("health")
    watch.command("status", grows=True)
    watch.command("status --json", grows=True)
    watch.command("status --kitchen", name)
    watch.command("alerts --open", grows=True)
    watch.command("audit")
    watch.command("kitchens list", grows=True)
    watch.command("record --duration 1s --out episode", name, once=True)


def answering(watch: Stopwatch, client: Client, names: list[str]) -> None:
    alert = client.status(names[0]).open_alerts[0].id
    watch.call("Gateway.Snooze", alert_id=alert, duration_s=60)
    watch.command("snooze", alert)
    watch.call("Gateway.Acknowledge", alert_id=alert)
    watch.command("acknowledge --kitchen", names[0])
    watch.call("Gateway.StartDrill", kitchen=names[2])
    watch.command("drill", names[3])
    watch.call("Gateway.ForgetSensors", kitchen=names[4], sensors=[f"hub-{names[4]}"], once=True)
    watch.command("forget", names[5], f"hub-{names[5]}", once=True)


def tokens(watch: Stopwatch, names: list[str]) -> None:
    lines = (f"{name}: {{rights: [send], kitchens: [{name}]}}" for name in names)
    (watch.folder / "tokens.yaml").write_text("\n".join(lines))
    watch.command("tokens create --file tokens.yaml", note="one each", grows=True, once=True)
    watch.call("Gateway.CreateTokens", tokens=[{"name": "a", "rights": [SEND]}], once=True)
    watch.call("Gateway.ListTokens", note="a page")
    watch.command("tokens list", grows=True)
    watch.call("Gateway.RevokeTokens", names=["a"], once=True)
    watch.command("tokens revoke", *names, note="all", grows=True, once=True)


def setting_up(watch: Stopwatch, client: Client, names: list[str]) -> None:
    [kitchen] = client.kitchens(names[1])
    kitchen.time_zone = "UTC"
    watch.call("Gateway.ApplyKitchens", kitchens=[kitchen], note="one", once=True)
    mapping = {"device": "new", "field": "probe", "quantity": QUANTITY_PAN_TEMPERATURE}
    watch.call("Gateway.MapField", kitchen=names[1], mapping=mapping, once=True)
    watch.call("Gateway.DeleteKitchens", names=names[:1], note="one", once=True)
    watch.command("kitchens delete", *names[1:], note="all", grows=True, once=True)
