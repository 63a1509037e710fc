"""The explorer, in the system's Chromium."""

import os
import re
from contextlib import contextmanager

import pytest
from conftest import fact_rows, write_rows
from playwright.sync_api import expect
from served import Client, browsing, find_chromium, serving

pytestmark = pytest.mark.skipif(not find_chromium(), reason="Chromium is not installed")

MARKUP = '<img src=x onerror="document.title=1"> & <b>Bo</b>'
NAMES = {"p0": "Ada", "p1": MARKUP, "c0": "Springfield", "k0": "Springfield"}
TYPES = {"p": "Person", "c": "City", "k": "Country"}
WHY = "/#/why?head=p0&relation=citizen&tail=k0"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with browsing() as browser:
        yield browser


@pytest.fixture(scope="module")
def files(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    model.save(folder / "model")
    ids = sorted({end for head, _, tail in fact_rows() for end in (head, tail)})
    write_rows(folder / "nodes.tsv", [("id", "name", "type"), *((id, NAMES.get(id, id), TYPES[id[0]]) for id in ids)])
    write_rows(folder / "facts.tsv", fact_rows())
    return folder


@pytest.fixture
def visit(browser, files, tmp_path):
    """Opens a server's page, which must raise no error, break no policy, and ask no other origin for anything."""

    @contextmanager
    def visit(path="/", model=files / "model", data=files / "facts.tsv", environment=None, **context):
        arguments = [model, data, "--nodes", files / "nodes.tsv", "--edits", tmp_path / "edits.jsonl"]
        with (
            serving(os.environ["LINKWISE_BINARY"], *arguments, environment=environment) as server,
            browser.new_context(base_url=server.url, **context) as tab,
        ):
            page = tab.new_page()
            problems = []
            page.on("pageerror", lambda error: problems.append(error))
            page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
            page.on("request", lambda request: server.url in request.url or problems.append(request.url))
            page.on("response", lambda one: one.ok or "/api/" in one.url or problems.append(one.url))
            page.goto(path)
            yield page, server
            assert not problems

    return visit


def title(page):
    return page.get_by_role("heading", level=1)


def figure(page, label):
    return page.locator(".figure", has_text=label)


def test_the_overview_tells_of_the_graph_and_of_the_model(visit, folder):
    with visit(data=folder) as (page, _):
        expect(figure(page, "Entities")).to_contain_text("240")
        expect(page.get_by_role("row", name="This model")).to_contain_text("%")
        page.get_by_role("group", name="The types").get_by_text("Country").click()
        expect(page.get_by_role("heading", name="10 entities")).to_be_visible()
    with visit() as (page, _):
        expect(page.get_by_text("could not be tested")).to_be_visible()


def test_the_keyboard_leads_from_a_search_to_the_reasons_and_back(visit):
    with visit() as (page, _):
        expect(title(page)).to_have_text("facts.tsv")
        page.keyboard.press("/")
        page.keyboard.type("spring")
        expect(page.get_by_role("option")).to_have_text([re.compile("Country.*k0"), re.compile("City.*c0")])
        page.keyboard.press("Control+a")
        page.keyboard.type("ada")
        expect(page.get_by_role("option")).to_have_text([re.compile("Ada")])
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(title(page)).to_have_text("Ada")
        answers = page.locator("section", has=page.get_by_role("heading", name="citizen")).get_by_role(
            "link", name="Why?"
        )
        expect(answers).to_have_count(6)
        answers.first.press("Enter")
        expect(title(page)).to_contain_text("Ada citizen")
        page.reload()
        expect(title(page)).to_contain_text("Ada citizen")
        page.go_back()
        expect(title(page)).to_have_text("Ada")


def test_supposing_moves_the_answer_and_saves_nothing_until_it_is_kept(visit):
    with visit(WHY) as (page, server):
        client = Client(server.url)

        def shown_score():
            score = client.get("score", head="p0", relation="citizen", tail="k0")[0]["score"]
            return pytest.approx(score, abs=0.006)

        def score_on_page():
            return float(figure(page, "Score").locator("strong").inner_text().replace("−", "-"))

        assert score_on_page() == shown_score()
        expect(page.locator("svg.paths .node").first).to_be_visible()
        page.get_by_role("button", name="Switch off: Ada born Springfield").first.click()
        expect(page.get_by_role("button", name="Undo: Ada born")).to_be_visible()
        page.go_back()
        expect(page.get_by_role("button", name="Undo: Ada born")).to_be_hidden()
        page.go_forward()
        expect(figure(page, "Score")).to_contain_text(re.compile("from|unchanged"))

        page.get_by_text("Add a fact", exact=True).click()
        page.get_by_role("combobox", name="To").fill("nowhere")
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_text('Unknown entity "nowhere"')).to_be_visible()
        page.get_by_role("combobox", name="To").fill("c1")
        page.get_by_role("listbox").get_by_role("option").first.click()
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_role("button", name="Undo: Ada born c1")).to_be_visible()
        supposed = score_on_page()
        assert client.get("edits")["added"]["fact_count"] == 0
        page.get_by_role("button", name="Keep in the graph").click()
        expect(page.get_by_text("Nothing is saved until")).to_be_visible()
        assert supposed == shown_score()
        page.get_by_role("link", name="Changes").click()
        expect(page.get_by_role("listitem")).to_contain_text(["added Ada born → c1", "removed Ada born → Springfield"])


def test_a_list_is_worked_through_exported_and_applied(visit):
    with visit("/#/discover") as (page, server):
        page.get_by_label("Relation").select_option("citizen")
        page.get_by_role("button", name="Find missing facts").click()
        page.locator("#row-1").press("a")
        page.keyboard.press("r")
        expect(page.get_by_role("heading", name="2 decided")).to_be_visible()
        page.reload()
        expect(page.locator("#row-2").get_by_role("button", name="Reject")).to_have_attribute("aria-pressed", "true")
        page.locator("#row-3").press("Enter")
        expect(page.get_by_text("As an answer for")).to_be_visible()
        page.go_back()
        expect(page.locator("#row-3")).to_be_focused()

        page.goto("/#/audit?relation=in&run=1")
        page.get_by_role("heading", name="30 facts").wait_for()
        page.locator("#row-1").get_by_role("button", name="Reject").click()
        expect(page.get_by_role("heading", name="1 decided")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").click()
        rows = [line.split(",")[3:5] for line in download.value.path().read_text("utf-8").splitlines()]
        assert sorted(rows) == [["accepted", ""], ["decision", "known"], ["rejected", ""], ["rejected", "graph"]]

        page.get_by_role("link", name="Changes").click()
        page.get_by_role("button", name="Apply 2 to the graph").click()
        expect(page.get_by_text("The graph agrees with all of them")).to_be_visible()
        assert [one["fact_count"] for one in Client(server.url).get("edits").values()] == [1, 1]


def test_a_job_that_waits_can_be_cancelled_and_started_again(visit):
    with visit() as (page, _):
        page.route("**/api/audit?*", lambda route: None, times=1)
        page.goto("/#/audit?relation=in&run=1")
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("button", name="Start again").click()
        expect(page.get_by_role("heading", name="30 facts")).to_be_visible()


def test_entities_are_added_and_removed(visit):
    with visit("/#/changes", model="ppr") as (page, _):
        page.get_by_label("Id", exact=True).fill("p#?/&")
        page.get_by_label("Name", exact=True).fill("Zoë")
        page.get_by_role("button", name="Add this entity").click()
        expect(title(page)).to_have_text("Zoë")
        page.get_by_role("combobox", name="To").fill("c7")
        page.get_by_role("button", name="Add this fact").click()
        page.get_by_role("link", name="What supports it: Zoë born c7").click()
        expect(page.get_by_text("does not reason along paths")).to_be_visible()
        page.go_back()
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Remove this entity").click()
        expect(page.get_by_text("The graph is as it was read")).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_narrow_screen_and_keeps_names_as_text(visit, scheme):
    views = ["/", "/#/search?q=img", "/#/entity?id=p1", "/#/why?head=p1&relation=citizen&tail=k1", "/#/changes"]
    with visit(color_scheme=scheme, viewport={"width": 360, "height": 700}) as (page, server):
        Client(server.url).edit("accept", head="p1", relation="born", tail="c2")
        for view in [*views, "/#/discover?run=1"]:
            page.goto("about:blank")
            page.goto(view)
            expect(title(page)).to_be_visible()
            expect(page.locator(".spinner, progress")).to_have_count(0)
            assert page.evaluate("() => document.documentElement.scrollWidth") <= 360, view
            expect(page.locator("main img, main b")).to_have_count(0)
            if view in views[1:]:
                expect(page.locator("main")).to_contain_text(MARKUP)
        red = int(re.findall(r"\d+", page.evaluate("() => getComputedStyle(document.body).backgroundColor"))[0])
        assert (red > 128) == (scheme == "light")


def test_failures_say_what_is_wrong(visit):
    with visit("/#/entity?id=Adda") as (page, server):
        expect(page.get_by_role("alert")).to_contain_text("did you mean")
        page.goto("/#/nowhere")
        expect(title(page)).to_have_text("There is no such page")
        server.process.kill()
        page.get_by_role("link", name="Changes").click()
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")


def test_a_token_is_asked_for(visit):
    token = "0123456789abcdef"
    with visit("/#/entity?id=p0", environment={"LINKWISE_TOKEN": token}) as (page, _):
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_text("was not accepted")).to_be_visible()
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(title(page)).to_have_text("Ada")
