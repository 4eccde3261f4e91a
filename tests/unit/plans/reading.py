from pathlib import Path

from sdd.plans.parse import parse_plan

FIXTURES = Path(__file__).with_name("fixtures")


def fixture(name):
    return (FIXTURES / f"{name}.md").read_text()


def found(text):
    return [(task.label, task.line) for task in parse_plan(text).tasks]


def labels(text):
    return [task.label for task in parse_plan(text).tasks]


def warnings(text):
    """Those that point at a line."""
    return [str(warning) for warning in parse_plan(text).warnings if warning.line]
