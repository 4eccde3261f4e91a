"""What the oracle concludes from the agents' log."""

from tests.e2e.acceptance.scenario import BREAKING, LOSING

_BREAKS = {*BREAKING, "patch_venv", "untidy_code", "leave_defect", "leave_stale_output"}
_LOSES = {*LOSING, "abort_merge"}


def dispatched(log):
    return {entry["task"] for entry in log if entry["event"] == "working"}


def must_be_accepted(log, moves):
    """No agent lost its work, and none that broke the code would refuse to mend it in time.

    So giving up on a break that the next round would have mended is a violation too.
    """
    done = {act for entry in log for act in entry.get("acts", ())}
    for_good = {act for task in dispatched(log) for act in moves.get(task, [[]])[-1]}
    return not done & _LOSES and not for_good & _BREAKS


def unseen(log, result):
    views = _views(log)
    return sorted(set(result) - set(views[-1] if views else ()))


def reviewed_and_missing(log, result):
    """The files that a piece of work's last judge saw, and that `result` lacks or holds changed.

    A file may differ if other work wrote it so on purpose and a judge saw that. That a later judge
    saw it gone is not enough: nothing in a diff shows a file that a merge failed to bring.
    """
    views, entries = _views(log), list(_with_pieces(log))
    writes = [entry for entry in entries if entry["event"] == "wrote"]
    last = {entry["piece"]: entry for entry in entries if entry["event"] == "judged"}
    work = {write["name"] for write in writes}

    def was_replaced(name, judged):
        text = result.get(name)
        return any(view.get(name) == text for view in views) and any(
            # Text is matched under any name, because git carries an edit across a rename.
            write["text"] == text and (text is not None or write["name"] == name)
            for write in writes
            if write["piece"] != judged["piece"] or write["at"] > judged["at"]
        )

    missing = {name for view in views[-1:] for name in view if result.get(name) != view[name]}
    for judged in last.values():
        changed = (name for name, text in judged["files"].items() if result.get(name) != text)
        missing |= {name for name in changed if name in work and not was_replaced(name, judged)}
    return sorted(missing)


def _views(log):
    return [entry["files"] for entry in log if entry["event"] == "judged"]


def _with_pieces(log):
    """A merge that goes to an implementer is a piece of work apart from its task."""
    merging = set()
    for at, entry in enumerate(log):
        if entry["event"] == "merging":
            merging.add(entry["task"])
        yield entry | {"at": at, "piece": (entry["task"], entry["task"] in merging)}
