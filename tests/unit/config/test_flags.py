from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from sdd.config.flags import Flag, options_of, split


@dataclass(frozen=True)
class Request:
    plan: Path
    ids: Annotated[tuple[str, ...], Flag("Some ids.")] = ()
    until: Annotated[str | None, Flag("One id.")] = None
    internal: bool = False


def use_case(caller, file: Annotated[Path, Flag("A file.")] = Path("a"), watch: bool = False):
    pass


def test_only_what_has_a_flag_is_an_option():
    assert [option.name for option, _ in options_of(Request)] == ["ids", "until"]
    [(option, flag)] = options_of(use_case)
    assert (option.annotation, option.default, flag.help) == (Path, Path("a"), "A file.")


def test_each_declaration_gets_its_own_keywords_in_its_own_types():
    given = {"ids": 3, "until": 4, "file": "b", "internal": True, "budget": 5}
    assert split(given, Request, use_case) == [
        {"ids": ("3",), "until": "4"},
        {"file": Path("b")},
        {"internal": True, "budget": 5},
    ]


def test_one_text_is_one_item():
    assert split({"ids": "12"}, Request)[0] == {"ids": ("12",)}
    assert split({"ids": [1, "2"]}, Request)[0] == {"ids": ("1", "2")}


def test_none_leaves_the_default():
    assert split({"file": None}, use_case) == [{}, {}]
