"""The page, in Chromium. The tests share a browser and a server, and each has its own kitchen."""

import json
import re
import subprocess
import uuid
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from mirepoix import client
from mirepoix.bus import Outgoing, topics
from mirepoix.v1.alert_pb2 import SEVERITY_NOTICE, TRANSITION_OPENED, Alert
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.household_pb2 import Household
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.policy_service_pb2 import ApplyHouseholdRequest, GetHouseholdRequest
from mirepoix.v1.status_pb2 import KitchenStatus
from mirepoix_explain.pictures import draw
from mirepoix_lab.simulation.frames import hob
from mirepoix_lab.simulation.sounds import as_wav, smoke_alarm
from mirepoix_policy.ingredients import ALLERGENS
from mirepoix_policy.ranking import GOALS
from tests.support import eventually, media
from tests.support.browser import INSECURE_HOST, PATIENCE_MS, Relay, chromium
from tests.support.commands import MIREPOIX
from tests.support.servers import ROOT, serving, token
from tests.support.web import LoopbackServer

SERVICES = "gateway guard vision audio fusion classification policy explain replay"
HOSTILE = '<img src=x onerror="window.injected=1"><b>'
VIEWS = (
    "now why why/suggestions cook cook/plan cook/pantry cook/recipes cook/household "
    "try try/ask try/teach try/feel setup setup/screen kitchens"
)
# Notes each sound that loops, as a headless browser has no speaker to listen to.
HEAR_LOOPS = """
window.loops = new Set();
for (const [name, note] of [["start", "add"], ["stop", "delete"]]) {
  const own = AudioBufferSourceNode.prototype[name];
  AudioBufferSourceNode.prototype[name] = function () {
    if (this.loop) loops[note](this);
    own.call(this);
  };
}
"""
SOUNDING = """() => [...loops].some(
  (each) => each.context.state === "running" && each.buffer.getChannelData(0).some((at) => at > 0.5)
)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def served(browser, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIREPOIX_HOME", str(tmp_path_factory.mktemp("page")))
        with serving(*SERVICES.split(), explain={"detail": False}) as both:
            patch.undo()
            yield both


@pytest.fixture
def page(browser):
    """Any script error, breach of the content policy or request to another host fails the test."""
    context = browser.new_context(viewport={"width": 1180, "height": 820}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(HEAR_LOOPS)
    opened, faults = context.new_page(), []
    own = re.compile(rf"(blob:)?http://(127\.0\.0\.1|{INSECURE_HOST}):")
    opened.on("pageerror", lambda error: faults.append(error.stack))
    opened.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    opened.on("request", lambda request: own.match(request.url) or faults.append(request.url))
    yield opened
    context.close()
    assert not faults


class Visit:
    """One kitchen, and a page that sounds for it alone."""

    def __init__(self, page, server, gateway):
        self.page, self.url, self.gateway = page, server.url, gateway
        self.bus = server._services["gateway"]._host.bus
        self.name = f"kitchen {uuid.uuid4().hex[:6]}"
        self.alarm = page.get_by_role("alertdialog")
        page.add_init_script(f"localStorage.setItem('mirepoix.alarm-kitchen', '{self.name}')")

    def open(self, view="now"):
        self.page.goto(f"{self.url}/#{view}?{urlencode({'kitchen': self.name})}")

    def pan(self, value, place=""):
        values = {"pan": (value, "°C")}
        self.gateway.ingest(client.readings(self.name, values, source="hob", place=place))

    def household(self, *allergies):
        members = [{"name": "Sam", "needs": {"allergies": allergies}}]
        household = Household(kitchen=self.name, members=members)
        self.gateway.policy.ApplyHousehold(ApplyHouseholdRequest(household=household))

    def stored_household(self):
        return self.gateway.policy.GetHousehold(GetHouseholdRequest(kitchen=self.name))

    def tap(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def headline(self, text):
        expect(self.page.locator("main h1")).to_have_text(text)

    def drop(self, name, data, kind):
        file = {"name": name, "mimeType": kind, "buffer": data}
        self.page.locator("input[type=file]").set_input_files(file)
        return self.page.locator(".result").filter(has_text=name)

    def sounds(self, wanted=True):
        eventually(lambda: self.page.evaluate(SOUNDING) == wanted)


@pytest.fixture
def visit(page, served):
    return Visit(page, *served)


def drawn(*, flames):
    return hob(np.random.default_rng(0), flames=flames)


def test_a_new_user_is_told_what_to_do_and_the_first_kitchen_appears_by_itself(page):
    with serving("gateway", "guard") as (server, gateway):
        visit = Visit(page, server, gateway)
        page.goto(server.url)
        visit.headline("Not protected yet")
        visit.tap("Connect a sensor", "link")
        visit.sees("No device has been heard from")
        visit.tap("Cook", "link")
        visit.sees("The policy service is not in this process")
        visit.tap("Now", "link")
        visit.pan(21)
        visit.headline("All is well")
        visit.sees(visit.name)


def test_now_shows_live_readings_what_is_seen_and_heard_and_what_is_unprotected(visit):
    visit.pan(120)
    visit.open()
    visit.headline("All is well")
    expect(visit.page.locator(".chart .figure")).to_have_text("120 °C")
    visit.pan(131)
    expect(visit.page.locator(".chart .figure")).to_have_text("131 °C")
    visit.sees("Not watched. A gas detector would catch a leak.")
    visit.gateway.ingest(
        client.picture(visit.name, drawn(flames=False), source="lens"),
        client.sound(visit.name, as_wav(np.zeros(16_000)), source="ear"),
    )
    visit.sees("Seen by lens")
    expect(visit.page.locator(".sense").filter(has_text="Heard by ear")).to_contain_text("Quiet")


def test_an_alert_takes_over_any_view_sounds_survives_a_reload_and_ends_with_one_tap(visit):
    visit.open("cook/household")
    visit.tap("Set-up", "link")
    visit.pan(330)
    expect(visit.alarm).to_contain_text("Pan overheating")
    expect(visit.alarm.locator(".alarm-advice")).to_have_text(
        "Turn the heat off now, and use no water."
    )
    visit.sounds()
    visit.page.reload()
    visit.tap("See the page")
    visit.sees(f"Pan overheating in {visit.name}")
    visit.sounds()
    visit.pan(330, "back")
    expect(visit.alarm).to_contain_text("(back)")
    visit.tap("I’m dealing with it")
    expect(visit.alarm).to_be_hidden()
    visit.sounds(False)
    assert [each.acknowledged for each in visit.gateway.status(visit.name).open_alerts] == [
        True
    ] * 2
    visit.tap("Now", "link")
    visit.sees("Someone has answered, but it is not over.")


def test_it_says_when_the_browser_has_not_allowed_sound_and_holds_the_screen_awake(visit):
    visit.pan(330)
    # Playwright's own scripts count as a tap, so the first state is made to last until a real one.
    visit.page.add_init_script("""
        const Own = AudioContext;
        window.AudioContext = class extends Own { constructor() { super(); this.suspend(); } };
    """)
    visit.open("setup/screen")
    expect(visit.alarm).to_contain_text("No sound: the browser is waiting for a tap.")
    assert not visit.page.evaluate(SOUNDING)
    visit.alarm.get_by_role("heading").click()
    visit.sounds()
    expect(visit.alarm).not_to_contain_text("No sound")
    visit.tap("Snooze")
    visit.sees("Stays awake")
    eventually(lambda: visit.gateway.status(visit.name).open_alerts[0].HasField("snooze_end_time"))


def test_a_lost_connection_is_never_all_is_well_and_an_alert_from_meanwhile_sounds(visit):
    with Relay(visit.url) as relay:
        visit.url = f"http://127.0.0.1:{relay.port}"
        visit.pan(20)
        visit.open()
        visit.headline("All is well")
        relay.stop()
        visit.headline("No connection")
        visit.tap("Why", "link")
        visit.sees("No connection.")
        visit.pan(330, "wok")
        relay.start()
        visit.sounds()
        relay.stop()
        expect(visit.alarm).to_contain_text("No connection. This may have changed since.")
        visit.tap("I’m dealing with it")
        expect(visit.alarm).to_contain_text("Not answered.")
        visit.sounds()
        visit.tap("Silence this screen")
        visit.sounds(False)
        visit.sees(f"Pan overheating (wok) in {visit.name}")
        visit.gateway.acknowledge(kitchen=visit.name)
        relay.start()
        expect(visit.page.locator("#strips .strip")).to_have_count(0)


def test_a_tab_that_slept_on_a_dead_link_says_so_and_catches_up(visit):
    with Relay(visit.url) as relay:
        visit.url = f"http://127.0.0.1:{relay.port}"
        visit.page.clock.install()
        visit.pan(20)
        visit.open()
        visit.headline("All is well")
        relay.flowing.clear()
        visit.pan(330, "wok")
        visit.page.clock.fast_forward("01:00:00")
        visit.headline("No connection")
        relay.flowing.set()
        expect(visit.alarm).to_contain_text("Pan overheating")


def test_a_dead_guard_is_never_all_is_well(page):
    with serving("gateway") as (server, gateway):
        visit = Visit(page, server, gateway)
        visit.pan(20)
        visit.open()
        visit.headline("The guard is not running")


def test_silent_sensors_are_never_all_is_well_and_a_notice_makes_no_sound(visit):
    status = KitchenStatus(kitchen=visit.name, sensors=[{"name": "hob pan"}])
    status.protections.add(hazard="pan-overheating", sensors=["hob pan"])
    visit.bus.publish([Outgoing(topics.KITCHEN_STATUS, visit.name, status)])
    visit.open()
    visit.headline("No recent readings")
    notice = Alert(
        id=visit.name, sequence=1, kitchen=visit.name, kind="distress", reason="Look in."
    )
    notice.severity, notice.transition = SEVERITY_NOTICE, TRANSITION_OPENED
    notice.open_time.GetCurrentTime()
    visit.bus.publish([Outgoing(topics.ALERTS, visit.name, notice)])
    visit.headline("Someone may be in distress")
    assert visit.page.evaluate("loops.size") == 0
    status.sensors[0].fault = "silent"
    visit.bus.publish([Outgoing(topics.KITCHEN_STATUS, visit.name, status)])
    visit.headline("A sensor is not working")


def test_the_keyboard_alone_reaches_a_view_answers_an_alert_and_calls_it_false(visit):
    def tab_to(text):
        for _ in range(40):
            visit.page.keyboard.press("Tab")
            if visit.page.locator("a:focus, button:focus").filter(has_text=text).count():
                return visit.page.keyboard.press("Enter")
        raise AssertionError(f"the keyboard never reached {text!r}")

    visit.open()
    visit.sees("Three ways to begin")
    tab_to("Why")
    visit.sees("No alerts so far")
    visit.pan(330)
    expect(visit.alarm).to_be_visible()
    # Someone who was typing must not answer it unread.
    assert visit.page.evaluate("document.activeElement.tagName") != "BUTTON"
    expect(visit.alarm).not_to_have_class("settling")
    visit.page.keyboard.press("Tab")
    visit.pan(330, "back")
    expect(visit.alarm).to_contain_text("Also: Pan overheating (back)")
    assert visit.page.evaluate("document.activeElement.tagName") != "BUTTON"
    expect(visit.alarm).not_to_have_class("settling")
    tab_to("I’m dealing with it")
    expect(visit.alarm).to_be_hidden()
    visit.sees("Still open")
    tab_to("Pan overheating")
    visit.sees("A fixed limit raised this")
    visit.sees("Acknowledged")
    tab_to("This was a false alarm")
    visit.sees("Marked as a false alarm")
    assert len(list(visit.gateway.false_alarms(visit.name))) == 1


def test_an_alerts_heat_map_appears_when_it_has_been_worked_out(visit):
    visit.pan(330)
    [alert] = eventually(lambda: visit.gateway.status(visit.name).open_alerts)
    visit.open("why")
    visit.tap("I’m dealing with it")
    visit.tap("Pan overheating", "link")
    visit.sees("A fixed limit raised this")
    region = {"value": 0.9, "region": {"left": 0.4, "top": 0.3, "right": 0.6, "bottom": 0.6}}
    share = {"modality": "MODALITY_VISION", "shapley_value": 0.9}
    fuller = Explanation(
        kitchen=visit.name, alert_id=alert.id, alert_sequence=2, sentence="Flames."
    )
    fuller.modalities.add(**share, breakdown={"attributions": [region]})
    fuller.create_time.GetCurrentTime()
    fuller.event_time.GetCurrentTime()
    fuller.picture = draw(fuller)
    visit.bus.publish([Outgoing(topics.EXPLANATIONS, visit.name, fuller)])
    expect(visit.page.locator(".bars")).to_contain_text("Camera+90")
    expect(visit.page.get_by_alt_text("Heat maps")).not_to_have_js_property("naturalWidth", 0)


def test_a_household_gets_meals_within_its_allergies_and_drops_one_only_on_a_second_yes(visit):
    page = visit.page
    visit.open("cook")
    visit.tap("Add your household", "link")
    page.get_by_label("Name", exact=True).fill("Sam")
    boxes = page.locator("section.card input[type=checkbox]")
    assert {*ALLERGENS, *GOALS} <= set(boxes.evaluate_all("all => all.map((box) => box.value)"))
    page.get_by_label("Egg").first.check()
    page.get_by_label("Other allergies").first.fill("kiwi")
    visit.tap("Save the household")
    visit.tap("See what to cook", "link")
    visit.sees(re.compile("Without egg and kiwi"))
    expect(page.locator(".recipe .allergens")).to_have_count(4)
    expect(page.locator(".allergen").filter(has_text="Egg")).to_have_count(0)
    page.get_by_text("Why this?").first.click()
    expect(page.locator(".bars li").first).to_be_visible()
    first = page.locator(".recipe h2").first.inner_text()
    visit.open("why/suggestions")
    visit.sees("Contains egg")
    expect(page.locator(".recipe h2").first).to_have_text(first)
    visit.tap(first, "link")
    visit.sees("For one serving")
    visit.tap("We cooked it")
    visit.sees(f"Noted: you cooked {first}")
    visit.tap("4 of 5")
    visit.sees("Rated 4 of 5")

    visit.tap("Household", "link")
    expect(page.get_by_label("Egg").first).to_be_checked()
    visit.household("egg", "kiwi")
    visit.tap("Save the household")
    visit.tap("Load the latest")
    expect(page.get_by_text("Not saved")).to_be_hidden()
    page.get_by_label("Egg").first.uncheck()
    visit.tap("Save the household")
    visit.sees("This would drop the allergy to egg, for Sam.")
    assert visit.stored_household().household.members[0].needs.allergies == ["egg", "kiwi"]
    visit.tap("Yes, drop it")
    visit.sees("Saved.")
    assert visit.stored_household().household.members[0].needs.allergies == ["kiwi"]


def test_the_weeks_plan_names_allergens_and_its_shopping_fills_the_pantry(visit):
    page = visit.page
    visit.household("milk")
    visit.open("cook/plan")
    visit.tap("Plan the week")
    expect(page.locator(".week .allergens")).to_have_count(7)
    page.get_by_role("checkbox").first.check()
    [bought] = eventually(lambda: visit.stored_household().pantry.items)
    visit.tap("Pantry", "link")
    page.get_by_label("Foods").fill("quince, zorble")
    visit.tap("Add")
    visit.sees("not known as food")
    visit.tap(f"Remove {bought.name}")
    expect(page.locator(".rows b")).to_have_text(["Quince", "Zorble"])


def test_an_imported_recipe_shows_its_allergens_and_unknowns_and_its_name_stays_text(visit):
    visit.household("peanut")
    recipe = {
        "@type": "Recipe",
        "name": "Zed &lt;img src=x onerror=window.injected=1&gt; <svg/onload=window.injected=1",
        "recipeIngredient": ["2 eggs", "100 g zorble paste"],
        "recipeInstructions": ["Mix."],
    }
    visit.open("cook/recipes")
    visit.drop("zed.json", json.dumps(recipe).encode(), "application/json")
    visit.sees("Added 1 recipe.")
    visit.page.get_by_role("searchbox").fill("zed ")
    card = visit.page.locator(".recipe").filter(has_text="window.injected")
    for text in ("<", "Egg", "zorble", "Not for this table"):
        expect(card).to_contain_text(text)
    card.get_by_role("link").click()
    expect(visit.page.locator("h2.large")).to_contain_text("<")
    visit.sees("Unknown ingredients")
    assert visit.page.locator("main img, main [onload]").count() == 0
    assert visit.page.evaluate("window.injected") is None


def test_a_field_is_mapped_from_a_list_then_guards_and_hostile_names_stay_text(visit):
    visit.name += HOSTILE
    reading = client.readings(visit.name, {"channel 2": (620, "°F")}, source=HOSTILE)
    visit.gateway.ingest(reading)
    visit.open("setup")
    visit.sees(f"{HOSTILE} · channel 2")
    visit.tap("Say what")
    choices = visit.page.get_by_label("It measures")
    expect(choices).not_to_contain_text("Hob power")
    choices.select_option(label="Pan temperature")
    visit.page.get_by_label("Where").fill(HOSTILE)
    visit.tap("Save")
    visit.sees("Saved.")
    visit.gateway.ingest(reading)
    expect(visit.alarm).to_contain_text(f"The pan ({HOSTILE}) is at 327")
    visit.tap("I’m dealing with it")
    for view in ("setup", "now", "why", "kitchens"):
        visit.open(view)
        expect(visit.page.locator("main .card").filter(has_text=HOSTILE).first).to_be_visible()
        assert visit.page.locator("main img, dialog img").count() == 0
    assert visit.page.evaluate("window.injected") is None


def test_what_is_tried_is_judged_and_raises_no_alert(visit):
    visit.open("try")
    alarm = as_wav(smoke_alarm(np.random.default_rng(0)))
    rows = "".join(f"{10 * step},{150 + 5 * step}\n" for step in range(40))
    fire = drawn(flames=True)
    expect(visit.drop("fire.jpg", fire, "image/jpeg")).to_contain_text("This looks like a fire")
    clip = media.video([media.quadrants()] * 3)
    expect(visit.drop("clip.mp4", clip, "video/mp4")).to_contain_text("No fire seen")
    expect(
        visit.drop("broken.png", b"no picture", "image/png").get_by_role("alert")
    ).to_be_visible()
    heard = visit.drop("alarm.wav", alarm, "audio/wav")
    expect(heard).to_contain_text("A smoke alarm")
    # Without its heat map, which would take longer than all the rest.
    visit.page.route(
        "**/Explain",
        lambda route: route.continue_(post_data=route.request.post_data_json | {"quick": True}),
    )
    heard.get_by_role("button", name="Why?").click()
    expect(heard.locator(".bars.signed")).to_contain_text("Sound+")
    log = visit.drop("log.csv", f"time (s),channel 2 (°C)\n{rows}".encode(), "text/csv")
    log.get_by_label("Read the column").fill("channel 2 (°C)")
    log.get_by_role("button", name="Try again").click()
    expect(log).to_contain_text("0:05:40 Pan overheating")
    assert not list(visit.gateway.alerts(visit.name))
    assert not visit.gateway.status(visit.name).kitchens[0].sensors


def test_the_devices_camera_teaches_a_dish_which_it_then_recognises(visit):
    def photograph():
        visit.tap("Use the camera")
        visit.tap("Take the photo")

    visit.open("try/teach")
    visit.page.get_by_label("The dish’s name").fill("Green pie")
    for taken in ("1 photo chosen", "2 photos chosen"):
        photograph()
        visit.sees(taken)
    visit.tap("Teach this dish")
    visit.sees("Learnt “Green pie” from 2 photos.")
    visit.tap("Show it", "link")
    visit.sees("Drop a photo")
    photograph()
    expect(visit.page.locator(".result .bars li").first).to_contain_text("Green pie")
    visit.tap("Teach", "link")
    visit.tap(re.compile("^Forget"))
    visit.tap("Yes, erase")
    expect(visit.page.get_by_text("Taught so far")).to_be_hidden()


def test_a_request_is_typed_or_spoken(visit):
    visit.open("try/ask")
    visit.page.get_by_role("textbox").fill("What can I cook in 20 minutes?")
    visit.page.keyboard.press("Enter")
    visit.sees("How about")
    visit.sees("nobody’s allergies were checked")
    visit.tap("Speak")
    visit.sees("Listening")
    visit.page.wait_for_timeout(1500)  # The recording's length. The fake microphone only beeps.
    visit.tap("Listening")
    visit.sees("No words were heard")


def test_emotion_is_judged_only_on_request(visit):
    visit.open("try/feel")
    visit.sees("Emotion is off until you ask")
    expect(visit.page.get_by_role("textbox")).to_have_count(0)
    visit.tap("Try it this once")
    visit.page.get_by_role("textbox").fill("This is wonderful, I am so happy!")
    visit.page.keyboard.press("Enter")
    expect(visit.page.locator(".verdict, .note").first).to_have_text("Joy", timeout=PATIENCE_MS)


def test_every_view_fits_a_phone_with_big_named_targets(visit):
    visit.page.set_viewport_size({"width": 360, "height": 740})
    visit.household("milk")
    visit.pan(20)
    for view in VIEWS.split():
        visit.open(view)
        expect(visit.page.locator("main :is(.card, .drop)").first).to_be_visible()
        assert visit.page.evaluate("document.documentElement.scrollWidth") <= 360, view
        faults = (
            visit.page.locator("button, .button, nav a, select, input:not(.unseen)")
            .filter(visible=True)
            .evaluate_all("""(all) => all.filter((each) => {
            const { width, height } = (each.closest("label") ?? each).getBoundingClientRect();
            const name = each.ariaLabel ?? (each.closest("label") ?? each).textContent;
            return Math.min(width, height) < 44 || !name.trim();
        }).map((each) => each.outerHTML)""")
        )
        assert not faults, view


def test_an_operator_signs_in_and_finds_the_worst_of_a_thousand_kitchens_first(page):
    with serving("gateway", "guard", server={"tokens": ROOT}) as (server, root):
        visit = Visit(page, server, root)
        root.apply_kitchens([Kitchen(name=f"flat {number:04}") for number in range(1000)])
        root.ingest(client.readings("flat 0777", {"pan": (330, "°C")}))
        [secret] = root.create_tokens([token("desk", "read")])
        # As a tablet on the house's network would reach it.
        page.goto(server.url.replace("127.0.0.1", INSECURE_HOST))
        for given in ("wrong", secret):
            page.get_by_label("Token").fill(given)
            visit.tap("Sign in")
            expect(page.locator("form [role=alert], dialog[open]").first).to_be_visible()
        visit.tap("See the page")
        rows = page.locator(".rows li")
        expect(rows).to_have_count(100)
        expect(rows.first).to_contain_text("flat 0777")
        expect(page.locator(".totals")).to_contain_text("999Not watched")
        visit.tap("Show more")
        expect(rows).to_have_count(200)
        page.get_by_role("searchbox").fill("077")
        expect(rows).to_have_count(11)
        rows.last.click()
        visit.headline("Not protected yet")
        page.go_back()
        rows.first.click()
        visit.tap("Answer")
        visit.tap("I’m dealing with it")
        expect(visit.alarm).to_contain_text("which 'desk' lacks")
        visit.tap("Silence this screen")
        root.ingest(client.readings("flat 0001", {"pan": (330, "°C")}))
        expect(visit.alarm).to_contain_text("flat 0001")
        page.reload()
        visit.tap("See the page")
        visit.sees("This screen may go to sleep")
        visit.tap("Try it", "link")
        visit.sees("the camera and microphone only over HTTPS")
        root.revoke_tokens(["desk"])
        visit.headline("Sign in")
        visit.sees("This screen will not show an alarm.")
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


class OtherSite(LoopbackServer):
    class handler(BaseHTTPRequestHandler):  # noqa: N801
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<!doctype html><title>Another site</title><body>")

        def log_message(self, *_):
            pass


def test_another_site_in_the_same_browser_can_neither_read_nor_act(visit, browser):
    visit.pan(330)
    eventually(lambda: visit.gateway.status(visit.name).open_alerts)
    with OtherSite() as site, browser.new_context() as context:
        other = context.new_page()
        other.goto(f"http://127.0.0.1:{site.port}")
        read = other.evaluate(
            """async ([url, kitchen]) => {
              const [read, body] = [[], JSON.stringify({ kitchen })];
              for (const method of ["GetStatus", "Acknowledge"])
                for (const mode of ["cors", "no-cors"])
                  for (const type of ["application/json", "text/plain"]) {
                    const headers = { "Content-Type": type };
                    const request = { method: "POST", mode, headers, body };
                    const sent = fetch(`${url}/v1/GatewayService/${method}`, request);
                    read.push(await sent.then((response) => response.text(), () => ""));
                  }
              const frame = Object.assign(document.createElement("iframe"), { src: url });
              await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
              return read;
            }""",
            [visit.url, visit.name],
        )
        assert read == [""] * 8
        assert not other.frames[1].url.startswith(visit.url)
        # The name of a site that has pointed itself at loopback.
        assert other.goto(visit.url.replace("127.0.0.1", INSECURE_HOST)).status == 403
    audited = visit.gateway.audit(visit.name)
    assert not [each for each in audited if each.action == "acknowledge"]


def test_the_demo_shows_its_dinner_takes_an_answer_and_leaves_nothing(page, home, monkeypatch):
    monkeypatch.setenv("MIREPOIX_EXPLAIN__DETAIL", "false")
    command = [MIREPOIX, "demo", "--stay", "--json", "--speed", "100000"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as demo:
        try:
            url = next(line for line in demo.stderr if "The page is at" in line).split()[-1]
            next(line for line in demo.stderr if "stays up" in line)
            page.goto(url)
            alarm = page.get_by_role("alertdialog")
            expect(alarm.get_by_role("heading")).to_have_text("Fire")
            expect(alarm).to_contain_text("Simulated")
            expect(alarm).to_contain_text("Smoke alarm")
            page.get_by_role("button", name="I’m dealing with it").click()
            expect(alarm).to_be_hidden()
            expect(page.locator(".chart").first).to_contain_text("Pan temperature")
        finally:
            demo.terminate()
        printed, _ = demo.communicate(timeout=120)
    assert demo.returncode == 0
    assert "fire" in {json.loads(line)["kind"] for line in printed.splitlines()}
    assert not home.exists()
