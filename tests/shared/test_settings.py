import pytest

from mirepoix.errors import PreconditionError
from mirepoix.settings import Settings, load_settings
from mirepoix_connector.settings import ConnectorSettings
from mirepoix_guard.settings import GuardSettings
from mirepoix_notify.settings import NotifySettings


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        file = tmp_path / "settings.yaml"
        file.write_text(text, encoding="utf-8")
        return load_settings(file, **options)

    return load


@pytest.mark.parametrize("text", ["", "\n", "# nothing yet\n", "\ufeff---\n", "server:\nkafka:\n"])
def test_an_empty_file_gives_the_defaults(load, text):
    assert load(text) == Settings()


def test_the_file_in_the_home_folder_is_read_when_there(home):
    assert load_settings() == Settings()
    home.mkdir()
    (home / "mirepoix.yaml").write_text("server: {port: 7}")
    assert load_settings().server.port == 7


def test_the_environment_overrides_the_file_and_options_override_both(load, monkeypatch):
    monkeypatch.setenv("MIREPOIX_SERVER__PORT", "2")
    monkeypatch.setenv("MIREPOIX_SERVER__METRICS_PORT", "2")
    monkeypatch.setenv("MIREPOIX_GUARD__AIR__LIMITS", "[{level: 60, severity: critical}]")
    settings = load("server: {port: 1, max_streams: 1}", overrides={"server.metrics_port": 3})
    server = settings.server
    assert (server.max_streams, server.port, server.metrics_port) == (1, 2, 3)
    assert GuardSettings(**settings.services["guard"]).air.limits[0].level == 60


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gaurd: {}", "gaurd: unknown key. Did you mean 'guard'"),
        ("server: {prot: 1}", "server.prot: unknown key"),
        ("guard: {pan: {limit: 1}}", "guard.pan.limit: unknown key"),
        ("services: {}", "services: unknown key"),
        ("server: {port: 99999}", "server.port: .*65535"),
        ("guard: {fire_belief: .nan}", "guard.fire_belief"),
        ("guard: {pan: {clear_below: 300}}", "clear_below must not be above"),
        ("guard: {fusion: on}", "guard.fusion: .*'adds', 'decides' or 'off'"),
        ("kitchens: {home: {groups: [true]}}", "kitchens.home.groups.0: .*string"),
        ("log: {level: info}\nlog: {level: error}", "duplicate key"),
        ("just words", "must hold 'key: value' lines"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_mistake_names_its_key(load, text, message):
    with pytest.raises(PreconditionError, match=message):
        load(text)


@pytest.mark.parametrize("name", ["12", "0", "-1", "007", "1.10", "2.", "1.0e3", "0x1F", "9" * 30])
def test_a_name_that_looks_like_a_number_is_kept_as_written(load, name):
    text = """
        kitchens: {N: {groups: [N]}}
        mappings: [{device: N, kitchen: N, place: N}]
        mqtt: {username: N, password: N}
        server: {tokens: {ann: {rights: [read], kitchens: [N], secret: SECRET}}}
        connector:
          mqtt: [{topic: a, format: zigbee2mqtt, kitchen: N, only_kitchens: [N]}]
          cameras: {N: {kitchen: N, entity: camera.hob}}
        notify:
          contacts: {N: {webhook: {url: "http://localhost/"}}}
          routes: [{groups: N, contacts: N}]
          power_cuts: [{kitchen: N, via: shelly, switch: N}]
    """
    settings = load(text.replace("N", name).replace("SECRET", "s" * 32))
    connector = ConnectorSettings(**settings.services["connector"])
    notify = NotifySettings(**settings.services["notify"])
    assert {
        *settings.kitchens[name].groups,
        settings.mappings[0].device,
        settings.mappings[0].place,
        settings.mqtt.username,
        settings.mqtt.password.get_secret_value(),
        *settings.server.tokens["ann"].kitchens,
        connector.mqtt[0].kitchen,
        *connector.mqtt[0].only_kitchens,
        connector.cameras[name].kitchen,
        *notify.routes[0].groups,
        *notify.routes[0].contacts[0],
        notify.power_cuts[0].kitchen,
        notify.power_cuts[0].switch,
    } == {name}


def test_an_unknown_key_in_the_environment_is_an_error(monkeypatch):
    monkeypatch.setenv("MIREPOIX_KAFKA__SERVER", "somewhere")
    with pytest.raises(PreconditionError, match=r"kafka\.server: unknown key"):
        load_settings()


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(PreconditionError, match="cannot read"):
        load_settings(tmp_path / "absent.yaml")
