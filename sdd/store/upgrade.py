"""Turns the records of earlier formats into today's, in memory. Stored files are not rewritten.

Releases 0.1.0 to 0.4.0 wrote formats 1 to 4, and one journal may hold several. So each rule goes by
what a record holds, not by its format. To add one, write a function and list it in `_RULES`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from sdd.store.chain import Record

_KINDS = {
    "Keep": "SaveDocument",
    "Advance": "AdvanceBranch",
    "Began": "AttemptStarted",
    "Spent": "UsageRecorded",
    "Ended": "AttemptEnded",
    "Opened": "WorkStarted",
    "Judged": "RoundJudged",
    "Preflown": "PreflightDone",
    "Drafted": "PlanDrafted",
    "Filed": "DocumentSaved",
    "Stopped": "RunPaused",
}
_FIELDS = {"essence": "cache_key", "subject": "work_item", "standing": "loop", "outline": "plan"}
_SETTINGS = {"preflight/checks": "--check", "preflight/setup": "the setting `setup`"}


def upgraded(records: Sequence[Record]) -> Iterator[Record]:
    """One of today's records for each old one. Pass all that there are: rules consult them."""
    run = _OldRun(records)
    for stored in records:
        record = _renamed(stored, _FIELDS)
        slot = "step" if "step" in record else "fact"
        record[slot] = _KINDS.get(record[slot], record[slot])
        record["data"] = _renamed(record["data"], _FIELDS)
        if rule := _RULES.get(record[slot]):
            rule(record, run)
        yield record


class _OldRun:
    """What a rule may ask about the other records."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._records = records

    @cached_property
    def keys(self) -> set[object]:
        return {record.get("key") for record in self._records}

    @cached_property
    def accepted_at(self) -> float:
        """When the run was last accepted, or 0."""
        ends = (record for record in self._records if record.get("fact") == "Finished")
        return max((end["at"] for end in ends if end["data"].get("accepted")), default=0)

    @cached_property
    def confirmed(self) -> dict[tuple[str, str], Record]:
        """Each confirmed finding as it was first stored, by its id and its reproduction."""
        found: dict[tuple[str, str], Record] = {}
        for value in _objects([record.get("data") for record in self._records if "fact" in record]):
            if value.get("confirmed"):
                found.setdefault((value["id"], value["repro"]), value)
        return found


# A rule may assign to the record and to its `data`, which are copies, but to nothing deeper.


def _started(record: Record, run: _OldRun) -> None:
    record["data"].pop("flow_version", None)
    record["data"].pop("required", None)  # its baseline has them
    if record["data"]["workflow"] != "run":
        record["data"].pop("in_place", None)  # it meant that agents worked in the checkout


def _checkout_edited(record: Record, run: _OldRun) -> None:
    record["fact"], record["data"] = "Notice", {"text": " ".join(record["lines"])}


def _plan_read(record: Record, run: _OldRun) -> None:
    record["data"]["plan"] = _renamed(record["data"]["plan"], {"cards": "tasks"})


def _preflight_done(record: Record, run: _OldRun) -> None:
    """Formats 1 and 2 make no ruling of an answer, so it goes with the task's other guidance."""
    result, tasks = record["data"]["result"], []
    for task in result.get("tasks", ()):
        if task.get("answers") and f"preflight/answers-{task['id']}" not in run.keys:
            answer = f"Unless the task says otherwise: {task['answers']}"
            task = task | {"fits": f"{task.get('fits', '')} {answer}".strip()}
        tasks.append(task)
    record["data"]["result"] = result | {"tasks": tasks}


def _ruling(record: Record, run: _OldRun) -> None:
    """Formats 1 and 2 store a proposed setting as a ruling. It stays one, to keep the numbers."""
    if record["key"] in _SETTINGS:
        record["data"]["setting"] = _SETTINGS[record["key"]]


def _parked(record: Record, run: _OldRun) -> None:
    """Up to format 4 a parked defect did not count against a run, and a given verdict stands."""
    if record["at"] <= run.accepted_at:
        record["data"]["taken_as_is"] = True


def _repro_run(record: Record, run: _OldRun) -> None:
    """Format 3 does not store the finding with its proof. The pass that raised it does."""
    data = record["data"]
    is_proof = data["meaning"] in ("confirmed", "corrected")
    # A verdict that was given stands on the proofs that its release asked for.
    if not is_proof or "proved" in data or record["at"] <= run.accepted_at:
        return
    if finding := run.confirmed.get((data["finding"], data["run"]["command"])):
        data["proved"] = finding
    else:  # the pass was cut short; with its key free, the resumed pass records the proof
        record["key"] += "/cut-short"


def _tests_proved(record: Record, run: _OldRun) -> None:
    """Early formats store a time-out among the checks that ran."""
    data = record["data"]
    runs = data.get("runs", ())
    timed_out = [{"run": ran, "cause": "a time-out"} for ran in runs if ran["code"] is None]
    data["runs"] = [ran for ran in runs if ran["code"] is not None]
    data["could_not_run"] = [*data.get("could_not_run", ()), *timed_out]


_RULES: dict[str, Callable[[Record, _OldRun], None]] = {
    "Started": _started,
    "Parked": _parked,
    "CheckoutEdited": _checkout_edited,
    "PlanRead": _plan_read,
    "PreflightDone": _preflight_done,
    "Ruling": _ruling,
    "ReproRun": _repro_run,
    "ProveTests": _tests_proved,
}


def _renamed(record: Record, names: dict[str, str]) -> Record:
    return {names.get(name, name): value for name, value in record.items()}


def _objects(value: object) -> Iterator[Record]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _objects(inner)
