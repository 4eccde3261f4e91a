"""Turns the records of earlier formats into today's, in memory. Stored files are not rewritten."""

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


def upgraded(record: Record) -> Record:
    """A record of formats 1 to 4 with today's names. One of today's is returned as it is."""
    if "step" in record:
        return _renamed(record) | {"step": _KINDS.get(record["step"], record["step"])}
    data = _renamed(record["data"])
    if "cards" in data.get("plan", ()):
        data["plan"] = _renamed(data["plan"], {"cards": "tasks"})
    return record | {"fact": _KINDS.get(record["fact"], record["fact"]), "data": data}


def _renamed(record: Record, names: dict[str, str] = _FIELDS) -> Record:
    return {names.get(name, name): value for name, value in record.items()}
