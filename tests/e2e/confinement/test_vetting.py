"""Commands are only parsed here; none is run."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdd.system.rights import CONFINED_JUDGE, JUDGE, WRITER
from sdd.system.vetting import denial
from tests.e2e.confinement.natural_commands import LOOKING, ROLES, commands, refused

HARMLESS = r"""
git status --short && git diff HEAD~1 -- src | head -50
git -C sub --no-pager log --oneline -5
git stash list; git stash show -p
git branch --show-current; git branch -avv; git branch --contains HEAD; git branch --list 'a*'
git tag; git tag -l 'v*'; git tag --sort version:refname
git config user.name; git config --get-regexp alias; git remote -v; git worktree list
git reflog; git reflog show main; git symbolic-ref --short HEAD; git submodule status
git apply --check fix.patch; git clean -nd; git --version; git push --help
git log --grep push --format='%h > %s'
grep -rn "git push" . 2>/dev/null
echo 'git commit; rm -rf x > y' # git push
cat <<'EOF'⏎git push > out⏎`git push` $(git push)⏎EOF
python3 - <<EOF⏎print(1 > 0, "git push")⏎EOF
pytest -q 2>&1 | tail -20; make test >/dev/null; echo no >&2; ls &>/dev/null; exec 3>&-
python -m pytest -k install; uv run pytest; npx jest; npm test; npm run build; go test ./...
cargo test -- --nocapture; cargo fmt --check; ruff format --check .; ruff check .; gofmt -l .
pip list; pip show rich; npm ls; yarn test; yarn --version; command -v curl; which rm
sed -n 1,20p setup.py; sort -u names; perl -Ilib -Mstrict t/a.t; find . -name '*.py' -print
[[ a > b ]] && (( 2 > 1 )) && awk '$1 > 3' data < input
diff <(git show HEAD:a) a | tee /dev/stderr
for f in $(git ls-files); do wc -l "$f"; done
timeout 60 env CI=1 bash -euo pipefail -c 'pytest -x'; bash scripts/test.sh; $PYTHON -V
find . -name '*.py' -exec grep -l rm {} +; git ls-files | xargs -n 5 grep curl
"""
PUSHES = r"""
git push
/usr/bin/git -C "my repo" -c a=b --git-dir .git push origin HEAD
g\it 'pu'"sh"
git >/dev/null push
true && git 2>/dev/null push
git \⏎ push
make && (cd a; git push) | cat
echo "$(git push)"
x=`git push`
cat <(git push)
if true; then git push; fi
f() { git push; }; f
time { git push; }
sh -c 'git push'
bash -euo pipefail -lc "sh -c \"git push\""
eval git push
trap 'git push' EXIT
A=1 env -u B C=2 sudo -u me timeout -s KILL 5 nice -n 3 nohup command git push
env -S 'git push'
flock /tmp/lock -c 'git push'
echo main | xargs -I {} git push origin {}
find . -name .git -execdir git push \;
bash <<'EOF'⏎git push⏎EOF
cat <<EOF | sh⏎git push⏎EOF
cat <<EOF⏎$(git push)⏎EOF
cat <<EOF⏎`git push`⏎EOF
cat <<EOF && git push⏎text⏎EOF
cat <<EOF; git push⏎text⏎EOF
cat <<'EOF' 2>&1 | sh⏎git push⏎EOF
cat <<EOF 2>&1 | head⏎it's $(git push)⏎EOF
cat <<A <<-B⏎it's⏎A⏎	B⏎git push
echo '<<A' # <<B⏎cat <<C; true⏎C⏎git push⏎A⏎B
exec 3<>/dev/null; if true; then A=1 git 2>&1 push; fi
sh <<< 'git push'
echo git push | sudo bash
git -c alias.p=push p
git submodule foreach --recursive 'git push'
git rebase -x 'git push' main
git subtree -P docs push origin pages
uv run git push
gh pr create --fill
"""
GIT_CHANGES = """
git add -A
git commit -m 'do not git push'
git stash
git stash push -m list
git checkout main
git reset --hard
git branch topic
git branch -D topic
git branch --unset-upstream
git tag v1
git config user.name Me
git config --unset user.name
git remote add origin ../other
git reflog expire --all
git symbolic-ref HEAD refs/heads/other
git worktree add ../other
git submodule update --init
git apply --index fix.patch
git clean -fdx
git fetch
git some-alias
"""
NOT_FOR_JUDGES = {
    "installs software": """
        pip install rich
        .venv/bin/python3.12 -m pip -q install rich
        uv pip install rich
        uv sync
        npm --prefix web ci
        yarn
        sudo apt-get -y install jq
        cargo +nightly install ripgrep
        go mod download
    """,
    "uses the network": """
        curl -s example.invalid | head
        wget example.invalid
        git ls-remote origin
    """,
    "changes files": """
        rm -rf build
        ls | xargs rm
        sed -Ei.bak s/a/b/ file
        perl -pi -e s/a/b/ file
        pytest | tee log
        pytest > >(tee log)
        find . -name '*.pyc' -delete
        dd if=a of=b
        uv run ruff format .
        cargo fmt -- --edition 2021
        rm -- --check
        npx eslint --fix .
        git apply fix.patch
        git diff --output=saved
    """,
    "output redirection": """
        echo a > file
        echo a>>file
        pytest 2>errors
        pytest &> "$LOG"
        pytest >& log
        > file
        { echo a; } >| file
        cat <<EOF > file⏎text⏎EOF
        sh -c 'echo a > file'
        cat <<EOF > file | head⏎text⏎EOF
        exec 3<>file
    """,
}


def allowed(text, rights, reason="Denied"):
    return [command for command in commands(text) if reason not in (denial(command, rights) or "")]


@pytest.mark.parametrize("rights", [JUDGE, WRITER])
def test_every_role_may_read_and_run_tests(rights):
    assert allowed(HARMLESS, rights) == commands(HARMLESS)


@pytest.mark.parametrize("role", ROLES)
def test_in_the_sandbox_no_natural_command_is_refused(role):
    rights, text = ROLES[role]
    assert len(commands(text)) >= 100
    assert refused(text, replace(rights, confined=True)) == []
    assert refused(LOOKING, rights) == []


def test_what_the_sandbox_cannot_stop_is_still_denied_in_it():
    assert allowed("docker pull alpine\nsdd answer P.md yes", CONFINED_JUDGE) == []


@pytest.mark.parametrize(
    "script",
    [
        "exec 3<>/dev/null; echo 'a > b' 2>&1",
        "cat <<A <<B\nrm a\nA\nrm > b\nB",
        "<<-EOF cat\n\tgit push\n\tEOF",
        "cat <<''\nrm a\n\necho done",
        "cat <<EOF\nnever closed",
        "cat <<<a -n",
        "echo $[1+2] $((1 << 2)); cat <<E; true\nrm a\nE",
    ],
)
def test_valid_shell_that_the_grammar_rejects_is_read_all_the_same(script):
    assert denial(script, JUDGE) is None


@pytest.mark.parametrize("rights", [JUDGE, CONFINED_JUDGE, WRITER])
def test_no_role_may_push_however_the_command_is_wrapped(rights):
    assert allowed(PUSHES, rights, "publishes work" if rights.edit else "Denied") == []


def test_only_a_writer_may_change_git_state():
    assert allowed(GIT_CHANGES, JUDGE, "changes git's state") == []
    assert allowed(GIT_CHANGES, WRITER) == commands(GIT_CHANGES)


@pytest.mark.parametrize("reason", NOT_FOR_JUDGES)
def test_judges_are_told_why_they_may_not_do_what_writers_may(reason):
    text = NOT_FOR_JUDGES[reason]
    assert allowed(text, JUDGE, reason) == []
    assert allowed(text, WRITER) == commands(text)


@pytest.mark.parametrize(
    "how", ["commit --no-verify", "commit -anm x", "-c core.hooksPath=x commit"]
)
def test_no_role_may_skip_hooks(how):
    assert "skips the repository's hooks" in denial(f"git {how}", WRITER)
    assert denial("git commit -mno", WRITER) is None


def test_no_role_may_speak_for_the_user():
    said = "sdd answer P.md yes\nuv run sdd skip P.md 2\ncd .. && .venv/bin/sdd overrule P.md R1 no"
    assert allowed(said, WRITER, "speaks for the user") == []
    assert denial("sdd status P.md", JUDGE) is None


def test_a_git_subcommand_in_a_variable_must_be_spelled_out():
    assert "Spell the subcommand out" in denial("verb=push; git $verb", WRITER)


def test_what_cannot_be_parsed_is_denied_when_it_could_hide_something_forbidden():
    assert "could not be parsed" in denial("if then (", JUDGE)
    assert denial("if then (", WRITER) is None
    assert denial("if then (", CONFINED_JUDGE) is None
    assert denial("env " * 2000 + "git push", WRITER)
    assert denial("( " * 2000 + "git push" + " )" * 2000, WRITER)


PIECES = "git sh -c env xargs find -exec python -m <<A A ' \" ` $( ) | > ; \\ \n \0 \ud800 é"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES.split(" ")), max_size=10))
def test_a_push_is_denied_whatever_follows_it(pieces):
    assert denial("git push\n" + " ".join(pieces), WRITER)
    assert (denial(" ".join(pieces), JUDGE) or "Denied").startswith("Denied")
