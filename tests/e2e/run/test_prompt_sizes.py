"""Each role gets what it needs, once, with no terminal escapes."""

import pytest

from tests.support.project import finding

SPEC = "The spec says so. " * 400
COLOURED = r"printf '\033[31mFAILED\033[0m\n'; test -e ok"


def test_the_spec_goes_only_to_the_roles_that_weigh_it_and_no_text_goes_twice(project):
    head = "**Spec:** SPEC.md\n\nAn introduction.\n\n## Global Constraints\n- A constraint."
    project.commit({"SPEC.md": SPEC, "ok": ""})
    project.plan(1, head)
    long_report = {"report": "A long first report. " * 500}
    project.on("implementer", round=0, sh=r"rm ok; printf '\033[1m\n' > bold", result=long_report)
    project.on("implementer", sh="touch ok")
    project.on("reviewer", result={"findings": [finding("A defect")], "unverified": ["Fast?"]})

    project.run("--check", COLOURED)

    calls = project.calls()
    with_spec = [call["role"] for call in calls if SPEC.strip() in call["prompt"]]
    assert with_spec == ["preflight", "arbiter", "final-reviewer"]
    for call in calls:
        assert "\x1b" not in call["prompt"]
        for text in ("An introduction.", "A constraint.", "Do thing 1."):
            assert call["prompt"].count(text) <= 1, (call["role"], text)
    review = project.calls("reviewer")[0]["prompt"]
    assert "\nFAILED\n" in review and r"+\x1b[1m" in review and "spec-1-SPEC.md" in review
    assert len(project.calls("re-reviewer")[0]["prompt"]) < 6000


@pytest.mark.slow
def test_after_a_follow_up_the_final_review_reads_what_is_new(project):
    project.plan(1)
    project.on("final-reviewer", times=1, result={"findings": [finding("A loose end")]})
    project.on("implementer", prompt_has="Rename it", sh="echo new > follow-up.txt")
    project.run()

    project.sdd("fix", "PLAN.md", "-m", "Rename it")

    prompt = project.calls("final-reviewer")[1]["prompt"]
    assert "follow-up.txt" in prompt and "task-1.txt" not in prompt
    assert "has since been fixed: A loose end" in prompt
    in_final, in_fix = (call["prompt"] for call in project.calls("re-reviewer"))
    assert "No review follows" in in_final and "No review follows" not in in_fix
    project.sdd("audit")

    project.sdd("steer", "PLAN.md", "Use tabs everywhere")
    project.sdd("fix", "PLAN.md", "-m", "Once more")
    assert "task-1.txt" in project.calls("final-reviewer")[2]["prompt"]


@pytest.mark.slow
def test_colours_in_a_concern_or_in_pasted_output_reach_no_model_even_spelt_out(project):
    project.plan(1)
    coloured = "It prints \x1b[31mFAILED\x1b[0m"
    doubt = {"status": "DONE_WITH_CONCERNS", "concerns": [coloured]}
    project.on("implementer", times=1, result=doubt)
    project.run()
    project.sdd("fix", "PLAN.md", "-m", coloured)

    prompts = "".join(call["prompt"] for call in project.calls())
    assert "It prints FAILED" in prompts and "[31m" not in prompts


@pytest.mark.slow
def test_a_long_request_is_quoted_once_to_each_role(project):
    project.plan(1)
    project.run()
    earlier = len(project.calls())

    project.sdd("fix", "PLAN.md", "-m", "A line of a pasted log. " * 50 + "The last line.")

    calls = project.calls()[earlier:]
    quoted = {call["role"]: call["prompt"].count("The last line.") for call in calls}
    assert quoted == {"implementer": 1, "re-reviewer": 1, "final-reviewer": 1}


@pytest.mark.slow
def test_an_error_in_a_failing_check_is_shown_only_for_the_work_that_added_it(project):
    project.commit({"errors": "an old error\n"})
    project.plan(2)
    project.on("implementer", task="1", sh="echo a fresh mistake >> errors")

    project.run("--check", "cat errors; false", "--no-require-green")

    first, second = (call["prompt"] for call in project.calls("reviewer"))
    assert "<output>\na fresh mistake\n</output>" in first
    assert "Nothing in its output is new" in second and "## Background" not in second
    assert "<output>\na fresh mistake" in project.calls("final-reviewer")[0]["prompt"]
