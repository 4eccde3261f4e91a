import pytest

from sdd.domain.facts import PlanQuestion


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Are tags wanted?", "They are left out."),
        ("Tags now? Or later?", "Later."),
        ("Is it `/?tag=x`?", "It is `/?tag=x`, as (for now) in search."),
        ("Tags now? Or later?", ""),
        ("Tags are left out unless you say so.", ""),
    ],
)
def test_a_question_is_told_from_its_answer(text, answer):
    assert PlanQuestion.of(f"{text} {answer}") == PlanQuestion(text=text, answer=answer)
