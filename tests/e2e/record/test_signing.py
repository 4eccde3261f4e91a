"""The record is chained and signed, and the audit notices any alteration of it."""

import json
import random
import subprocess
from collections import Counter

import pytest

from tests.e2e.record.conftest import rechained, records, rewrite
from tests.support.project import Project, finding


def new_key(project, name):
    """Returns an allowed-signers file that lists it."""
    key = project.home / name
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers = project.home / f"{name}.signers"
    signers.write_text(f"{name}@example.com {key.with_suffix('.pub').read_text()}")
    return signers


def signed_run(project):
    signers = new_key(project, "mine")
    project.git("config", "gpg.format", "ssh")
    project.git("config", "user.signingkey", str(project.home / "mine"))
    project.plan(2)
    project.on("implementer", sh='echo "$ROUND" > "$TASK.txt"; echo "at work on $TASK" >&2')
    found = [finding("Off by one"), finding("A nit", "minor")]
    project.on("reviewer", task="2", result={"findings": found, "unverified": ["Is it fast?"]})
    project.run("--check", "echo checked; test -e PLAN.md")
    return signers


def clone_of(project):
    clone = Project(project.folder / "elsewhere")
    clone.git("remote", "add", "origin", str(project.repo))
    clone.git("fetch", "-q", "origin", "refs/notes/sdd:refs/notes/sdd", "main:refs/heads/theirs")
    return clone


def failures(project, *args):
    return "\n".join(json.loads(project.sdd("audit", "--json", *args, code=1).stdout)["exceptions"])


def forge(project, journal):
    """Stores the records with a new chain and a ledger to match, as a careful forger would."""
    rewrite(project, rechained(journal))
    project.sdd("pause", "PLAN.md")  # records nothing, and writes progress.md again


def test_a_signed_record_passes_the_gate_in_a_clone_only_with_its_own_key_and_commit(project):
    signers, others = signed_run(project), new_key(project, "other")
    assert project.ledger()[-1] == "Signed: everything above, with the git signing key of Test"
    project.sdd("finish", "PLAN.md", "--keep")
    project.commit({"LATER.md": "### Task 1: Another\n\nDo it.\n"})
    project.sdd("run", "LATER.md")
    project.sdd("finish", "LATER.md", "--keep")
    head, clone = project.git("rev-parse", "sdd/PLAN"), clone_of(project)
    signers.write_bytes(b"\xef\xbb\xbf# Ours\r\n" + signers.read_bytes().replace(b"\n", b"\r\n"))

    said = clone.sdd("audit", "--signers", signers, "--commit", head).stdout

    assert "by mine@example.com, with the allowed key SHA256:" in said
    assert "which the allowed signers do not list" in failures(clone, "--signers", others)
    assert f"the run accepted {head[:7]}, not" in failures(clone, "PLAN", "--commit", f"{head}~")
    assert "no allowed-signers file" in clone.sdd("audit", "--signers", "none", code=2).stderr
    assert "implementer-1" not in clone.git("notes", "--ref", "sdd", "show", head)

    project.sdd("clean", "--transcripts")
    project.sdd("audit", "PLAN.md", "--signers", signers)
    project.sdd("steer", "PLAN.md", "Later words")
    assert "nothing signs the last 1 record" in failures(project, "--signers", signers)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["started from", "synced with"])
def test_the_gate_names_an_unpushed_commit_that_no_review_covers(project, how):
    pushed = project.plan(1)
    if how == "synced with":
        project.run()
    unpushed = project.commit({"mine.txt": "Never reviewed\n"})
    project.sdd("sync" if how == "synced with" else "run", "PLAN.md")

    gate = ("--commit", "sdd/PLAN", "--base")
    assert f"did not review: {unpushed[:7]}" in failures(project, *gate, pushed)
    assert "adds only reviewed work" in project.sdd("audit", *gate, unpushed).stdout


@pytest.mark.slow
def test_other_peoples_runs_of_the_same_name_or_commit_do_not_fail_the_gate(project):
    signers = signed_run(project)
    project.sdd("finish", "PLAN.md", "--keep")
    head, clone = project.git("rev-parse", "sdd/PLAN"), clone_of(project)
    clone.git("reset", "-q", "--hard", head)
    clone.sdd("review", "--base", "theirs")
    clone.commit({"PLAN.md": "### Task 7: Something new\n\nDo it.\n"})
    clone.run()

    assert clone.git("rev-parse", "sdd/PLAN") != head
    clone.sdd("audit", "--signers", signers, "--commit", head, "--base", "theirs")


@pytest.mark.slow
def test_a_clone_does_not_make_up_the_size_of_uncommitted_work(project):
    project.plan(1)
    project.sdd("do", "Greet")
    project.sdd("clean")
    assert "changes that this clone lacks" in clone_of(project).sdd("report", "-o", "-").stdout


@pytest.mark.slow
def test_a_forged_chain_fails_by_its_signature_and_is_not_signed_again(project):
    signers = signed_run(project)
    journal = records(project)
    next(r for r in journal if r.get("fact") == "AttemptStarted")["data"]["model"] = "cheaper"

    forge(project, journal)
    assert "signs another record than this one" in failures(project)
    assert "because it has been altered" in project.sdd("finish", "PLAN.md", "--keep").stderr

    forge(project, [record for record in journal if record.get("fact") != "Signed"])
    assert "the record is not signed" in failures(project, "--signers", signers)


@pytest.mark.slow
def test_usage_that_differs_from_the_ledger_and_a_key_that_cannot_sign_are_reported(project):
    project.git("config", "gpg.format", "ssh")
    project.git("config", "user.signingkey", str(project.home / "lost"))
    project.plan(1)
    assert "the record is not signed. Unlock your key" in project.run().stderr
    project.git("config", "sdd.sign", "false")
    assert "not signed" not in project.run().stderr

    journal = records(project)
    next(r for r in journal if r.get("fact") == "UsageRecorded")["data"]["usage"]["cost_usd"] = 0.5
    forge(project, journal)
    assert "the usage of dispatch 1 adds up to $0.50" in failures(project)


def edit(lines, pick):
    number = pick.choice([n for n, line in enumerate(lines) if line.strip()])
    line = lines[number]
    at = pick.choice([n for n, char in enumerate(line) if not char.isspace()])
    alike = "123456789" if line[at].isdigit() else "abcdefxyz"  # so that most JSON stays valid
    lines[number] = line[:at] + pick.choice(alike.replace(line[at].lower(), "")) + line[at + 1 :]
    return lines


def delete(lines, pick):
    del lines[pick.choice([n for n, line in enumerate(lines) if line.strip()])]
    return lines


def reorder(lines, pick):
    filled = [n for n, line in enumerate(lines) if line.strip()]
    one = pick.choice(filled)
    other = pick.choice([n for n in filled if lines[n].strip() != lines[one].strip()])
    lines[one], lines[other] = lines[other], lines[one]
    return lines


def truncate(lines, pick):
    text = "".join(lines).rstrip()
    at_a_line = "".join(lines[: pick.randrange(len(lines))]).removesuffix(text)
    return [pick.choice((at_a_line, text[: pick.randrange(len(text))]))]


def altered(text, alter, pick):
    return "".join(alter(text.splitlines(keepends=True), pick))


def altered_note(note, alter, pick):
    """Alters the note as text, or one part of its data, which then stays valid JSON."""
    ledger, _, line = note.partition("\n\t")
    data, part = json.loads(line), pick.choice(("text", "journal", "journal", "texts"))
    if part == "text":
        return altered(note, alter, pick)
    if part == "texts":
        id = pick.choice(sorted(data["texts"]))
        data["texts"][id] = altered(data["texts"][id], alter, pick)
    elif alter is edit:
        return f"{ledger}\n\t{altered(line, edit, pick)}"
    elif alter is truncate:
        del data["journal"][pick.randrange(len(data["journal"])) :]
    else:
        data["journal"] = list(map(json.loads, alter(list(map(json.dumps, data["journal"])), pick)))
    return f"{ledger}\n\t{json.dumps(data)}\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("of_files", "of_notes"), [(28, 8), pytest.param(140, 60, marks=pytest.mark.exhaustive)]
)
def test_the_audit_notices_each_alteration_of_a_signed_record(project, of_files, of_notes):
    signed_run(project)
    pick, codes = random.Random(0), Counter()
    kinds = (edit, delete, reorder, truncate)

    def audit(where, what):
        codes[code := where.sdd("audit", "PLAN.md", code=None).returncode] += 1
        assert code in (1, 2), what  # 2: the record cannot be read at all

    texts = sorted(project.journal().parent.glob("[bt][lr]*/*"))
    texts = [path for path in texts if len(set(path.read_text().split("\n")) - {""}) > 1]
    for number in range(of_files):
        alter, part = kinds[number % 4], (number // 4) % 7
        path = project.workspace() / "progress.md"
        path = project.journal() if part < 3 else pick.choice(texts) if part < 5 else path
        original = path.read_text()
        if alter is delete and part == 3:
            path.unlink()
        else:
            path.write_text(altered(original, alter, pick))
        audit(project, (number, path))
        path.write_text(original)
    project.sdd("audit", "PLAN.md")

    project.sdd("finish", "PLAN.md", "--keep")
    head, clone = project.git("rev-parse", "sdd/PLAN"), clone_of(project)
    note, file = project.git("notes", "--ref", "sdd", "show", head) + "\n", project.home / "note"

    def store(where, text):
        file.write_text(text)
        blob = where.git("hash-object", "-w", str(file))
        where.git("notes", "--ref", "sdd", "add", "-f", "--allow-empty", "-C", blob, head)

    for number in range(of_notes):
        where = (clone, project)[number // 4 % 2]
        store(where, altered_note(note, kinds[number % 4], pick))
        audit(where, number)
    for where in (clone, project):
        store(where, note)
        where.sdd("audit", "PLAN.md")
    print(codes)
    assert codes.total() == of_files + of_notes and codes[1] > 0.75 * codes.total()
