import re
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sdd.domain.text import one_line
from sdd.views.report.markup import at_most, markdown_text
from tests.e2e.record.browser import CHROMIUM, chromium
from tests.e2e.record.conftest import CHECK, HOSTILE, rechained, records, rewrite
from tests.support.project import wait_until

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AS_SHOWN = HOSTILE.replace("\x1b", "\\x1b")


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with chromium(tmp_path_factory.mktemp("browser")) as tab:
        yield tab


def texts(tab, selector):
    return tab.value(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent.trim())")


def shows(tab, verdict):
    time.sleep(0.2)
    with suppress(AssertionError):  # asked in the middle of a reload
        return texts(tab, ".verdict") == [verdict]


def test_the_page_tells_the_run_asks_for_nothing_and_fits_a_phone(copy, tab):
    slept = False
    for record in (journal := records(copy))[1:]:
        slept |= record["key"] == "task-3/open"
        if slept and "at" in record:
            record["at"] += 8 * 3600
            for check in record["data"].get("times", ()):
                check["began_at"] += 8 * 3600
    rewrite(copy, rechained(journal))
    page = copy.folder / "out" / "page.html"
    copy.sdd("report", "PLAN.md", "-o", page)
    tab.emulate(1200, "light")
    tab.open(page)

    assert [sent["request"]["url"] for sent in tab.heard("Network.requestWillBeSent")] == [
        page.as_uri()
    ]
    assert tab.heard("Log.entryAdded") == []
    assert texts(tab, "script, img, h1 b") == []
    assert texts(tab, "h1, .verdict") == ["Ship <b>it</b> & go", "Accepted"]
    tasks, files, check, findings, cost, _ = texts(tab, "nav a")
    assert (tasks, files[:7], check, cost) == ("3/3 tasks", "5 files", f"✓ {CHECK}", "$0.12")
    assert findings == "findings: 1 parked, 1 deferred"
    assert texts(tab, "main > section > h2")[0] == "What was built"
    assert texts(tab, "details[open]") == [] and "holds" in texts(tab, "#fold-audit h2")[0]
    assert texts(tab, "#rulings .risk") == [
        f"If wrong Pain {AS_SHOWN}",
        "If wrong the cost",
    ]
    assert texts(tab, "#findings .tag") == ["parked", "deferred", "addressed"]
    assert (len(texts(tab, ".lane i")), len(texts(tab, ".lane i.checks"))) == (12 + 5, 5)
    assert "8 h 00 min with nothing at work" in texts(tab, ".legend")[0]
    assert sorted(texts(tab, ".graph path")) == ["3 waits for 1", "3 waits for 2"]
    assert texts(tab, "#cost tbody th")[-3:] == ["Task 1", "Task 2", "Task 3"]
    assert texts(tab, "#work ins") == ["+first", "+second", f"+## Task 2: Print {AS_SHOWN}"]
    changes = texts(tab, "#work")[0]
    for part in ('b "<i>".txt', "mine.txt → moved.txt", "shown (generated)", "shown (long)"):
        assert part in changes

    tab.value("document.querySelector('#fold-timeline').open = true")
    tab.value("document.querySelector('.graph a').dispatchEvent(new MouseEvent('click'))")
    assert wait_until(lambda: texts(tab, ".fold[open] details[open] b")) == ["Task 1"]

    colours = "(s => [s.color, s.backgroundColor])(getComputedStyle(document.body))"
    for scheme in ("light", "dark"):
        tab.emulate(360, scheme)
        ink, paper = (sum(map(int, re.findall(r"\d+", c))) for c in tab.value(colours))
        assert paper - ink > 500 if scheme == "light" else ink - paper > 500
    tab.value("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert tab.value("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
def test_a_watched_page_and_a_followed_log_keep_up_with_the_run(project, tab):
    project.plan(1)
    gate, page = project.home / "go", project.home / "page.html"
    project.on("reviewer", sh=f"for _ in $(seq 900); do test -e {gate} && break; sleep 0.1; done")
    with project.start("run", "PLAN.md") as run:
        try:
            wait_until(lambda: project.calls("reviewer"))
            watch = project.start("report", "--watch", "-o", page)
            log = project.start("log", "--follow")
            first = log.stdout.readline()
            assert watch.stdout.readline().strip() == str(page.resolve())
            tab.open(page)
            wait_until(lambda: shows(tab, "Running"))
        finally:
            gate.touch()
        with watch, log:
            assert first + log.stdout.read() == (project.workspace() / "progress.md").read_text()
        assert (run.wait(), watch.returncode, log.returncode) == (0, 0, 0)

    wait_until(lambda: shows(tab, "Accepted"))  # nothing but the page itself reloads it
    assert texts(tab, "script") == []


def test_markdown_folds_the_record_away_and_never_replaces_the_plan(finished, tmp_path):
    finished.sdd("report", "PLAN.md", "-o", tmp_path / "pr.md")
    text = (tmp_path / "pr.md").read_text()
    shown, folded = (re.findall(r"^### (.*)", part, re.M) for part in text.split("<details>"))
    assert shown == ["What was built", "Rulings"]
    assert folded == ["Findings", "Tasks", "Cost", "Audit"]
    html = GITHUB.render(text)
    assert "<td>Pain &lt;img" in html
    assert not re.search(r"<(img|script|a|b)\b|@someone|fixes #1|\x1b", html)
    assert "would overwrite" in finished.sdd("report", "-o", "PLAN.md", code=2).stderr


@given(st.lists(st.sampled_from([*"`\\|*_[]()<>!&#~$ a1\n", "&amp;", "<b>", "``"])).map("".join))
def test_any_text_stays_text_in_a_markdown_table(text):
    tokens = GITHUB.parse(f"| ({markdown_text(text)}) | end |\n|---|---|")
    cell, last = (token for token in tokens if token.type == "inline")
    assert last.content == "end"
    assert {child.type for child in cell.children} <= {"text", "code_inline"}
    shown = "".join(child.content for child in cell.children)
    assert re.sub("[` \u200b]", "", shown) == re.sub("[` ]", "", f"({one_line(text)})")


def test_a_list_too_long_for_a_pull_request_says_what_it_leaves_out():
    assert at_most("one\ntwo\nthree\nfour\n", 9).startswith("one\ntwo\n\n_2 more lines left out")
