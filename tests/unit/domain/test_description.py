"""A description that sdd and a person both edit."""

import pytest

from sdd.domain.description import updated_description

FIRST = "## Plan\n\nNot accepted\n\n- [ ] Look\n- [ ] Listen\n\nCost: $1\n"
SECOND = FIRST.replace("Not accepted", "Accepted").replace("$1", "$2") + "\nA new part\n"


def shown(description):
    return description.rpartition("\n\n<!--")[0]


def test_an_untouched_description_is_replaced():
    assert updated_description(updated_description("", FIRST), SECOND) == updated_description(
        "", SECOND
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: f"Mine\n\n{text}",
        lambda text: text.replace("- [ ] Look", "- [x] Look"),
        lambda text: text.replace("- [ ] Listen\n", ""),
        lambda text: text.replace("ccepted\n", "ccepted\nCloses #7\n"),
        lambda text: text.replace("## Plan\n\n", "## Plan\n\nAbove the verdict\n"),
        lambda text: text.replace("## Plan", "## A better title"),
    ],
)
def test_a_persons_edit_stays_through_every_update(edit):
    edited = edit(updated_description("", FIRST)).replace("\n", "\r\n")
    once = updated_description(edited, SECOND)
    assert shown(once) == edit(SECOND).strip()
    assert updated_description(once, SECOND) == once
    assert shown(updated_description(once, FIRST)) == edit(FIRST).strip()


def test_words_at_the_end_stay_at_the_end():
    edited = updated_description("", FIRST) + "\n\nMine"
    assert shown(updated_description(edited, SECOND)) == f"{SECOND}\nMine"


def test_a_line_that_both_changed_is_there_twice():
    edited = updated_description("", FIRST).replace("Not accepted", "Not accepted, sadly")
    assert "Not accepted, sadly\nAccepted\n" in updated_description(edited, SECOND)


def test_a_description_that_is_all_a_persons_comes_first():
    once = updated_description("Mine", FIRST)
    assert shown(updated_description(once, SECOND)) == f"Mine\n\n{SECOND}".strip()


def test_only_sdds_part_is_shortened():
    mine = "m" * 60_000
    text = updated_description(mine, "A line of the report\n" * 1000)
    assert mine in text and "left out" in text and len(text) < 65_536


def test_sdds_part_gives_no_orders():
    text = updated_description("", "/merge\n /approve\n`Closes #12` and fixes g/p/-/work_items/3")
    assert shown(text).replace("\u200b", "|") == (
        "|/merge\n |/approve\n`Closes #|12` and fixes g/p/-/work_items/|3"
    )
