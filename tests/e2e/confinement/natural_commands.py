"""Commands of the kinds that coding agents type, written by a model. `⏎` is a line break.

`python -m tests.e2e.confinement.natural_commands` prints the figures of docs/benchmarks.md.
"""

# ruff: noqa: E501
from dataclasses import replace

from sdd.system.rights import JUDGE, WRITER
from sdd.system.vetting import denial

LOOKING = r"""
git log --oneline -10 && git status -sb
git diff HEAD~1 --stat; echo ---; git diff HEAD~1 -- src/ | head -300
git show HEAD:src/cart.py | sed -n '40,95p' | cat -n
git --no-pager blame -L 10,40 src/cart.py
git log -S'apply_discount' --oneline -- src | head
git diff --check HEAD~2..HEAD; echo "exit: $?"
git ls-files | grep -vE '\.(png|lock)$' | xargs wc -l | sort -rn | head -20
git grep -n "TODO\|FIXME" -- '*.ts' ':!dist'
git diff $(git merge-base HEAD main)..HEAD --name-status
git branch -a; git stash list; git tag --sort=-creatordate | head -3
git check-ignore -v build/out.js || echo "not ignored"
git show --stat --format='%an <%ae>%n%B' HEAD
ls -la; cat package.json | jq '.scripts'
tree -L 2 -I 'node_modules|__pycache__' 2>/dev/null || find . -maxdepth 2 -not -path './.git/*'
find . -name '*.py' -newer setup.cfg -not -path './.venv/*' -print0 | xargs -0 grep -ln 'import os'
find . -type f \( -name '*.yml' -o -name '*.yaml' \) -exec head -5 {} \;
rg -n --type rust 'unwrap\(\)' src | grep -v '#\[test\]' | head -40
grep -rn -B2 -A12 "def parse" --include='*.py' .
grep -c '' src/*.go | sort -t: -k2 -n | tail
sed -n '/^class Cart/,/^class /p' src/cart.py
awk 'length > 100 {print FILENAME": "FNR}' src/*.py
awk -F, 'NR>1 {s[$1]+=$3} END {for (k in s) print k, s[k]}' data/orders.csv
nl -ba src/index.ts | sed -n 120,180p
for f in src/a.py src/b.py; do echo "=== $f ==="; cat "$f"; done
head -c 64 fixtures/bom.csv | xxd; file fixtures/*
diff <(git show HEAD~1:schema.json | jq -S .) <(jq -S . schema.json)
comm -13 <(sort expected.txt) <(./list.sh | sort)
while IFS= read -r f; do [ -f "$f" ] || echo "missing $f"; done < MANIFEST
stat -c '%a %n' scripts/*; du -sh dist 2>/dev/null
which python python3 node; python3 --version; node -v; npm -v
yarn -v
pnpm -v && pnpm ls --depth 0
bundle -v; ruby -v
curl --version | head -1
env | grep -iE 'python|node' | sort
pip list 2>/dev/null | grep -iE 'pytest|pydantic'
python -m pip show -f shop | head -20
python -m pytest -x -q 2>&1 | tail -30
python -m pytest tests/test_cart.py::test_total -vv --tb=short -p no:cacheprovider
PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=src timeout 120 pytest -q -k 'not slow' 2>&1 | tail -15
for i in {1..20}; do pytest -q tests/test_race.py >/dev/null 2>&1 || echo "fail $i"; done
pytest --cov=shop --cov-report=term-missing -q | tail -25; echo "rc=${PIPESTATUS[0]}"
python -m unittest discover -s tests -v 2>&1 | tail
uv run --frozen pytest -q && uv run mypy src
source .venv/bin/activate && ruff check . && ruff format --check .
black --check --diff src; isort --check-only src; flake8 src | head
python -c "from shop import total; print(total([]), total([0.1, 0.2]))"
python3 -c "⏎import json⏎for line in open('log.jsonl'):⏎    print(json.loads(line)['id'] > 3)⏎"
python3 - <<'EOF'⏎from shop import total⏎assert total([1]) > 0⏎EOF
python3 - <<'EOF' 2>&1 | head -40⏎import shop⏎print(shop.__file__, 1 << 3 > 2)⏎EOF
cd src && python - <<'PY' 2>&1 | tail -5; echo "exit $?"⏎print("it's")⏎PY
python - <<'A' && python - <<'B'⏎print(1)⏎A⏎print(2)⏎B
node --input-type=module <<'EOF' 2>&1 | head⏎[1].map(x => console.log(`${x}`));⏎EOF
sqlite3 :memory: <<SQL 2>&1 | tail -3⏎.read $PWD/schema.sql⏎select 2 > 1;⏎SQL
out=$(python - <<'EOF' 2>&1 | tail -1⏎raise SystemExit("no")⏎EOF⏎); echo "$out"
printf 'a,b\n1,2\n' | python -m shop.cli --stdin; echo $?
./bin/tool 2>&1 <<< '{"a": 1}' | jq .
node -e "const {slug}=require('./lib'); console.log(['a b',''].map(s=>slug(s)))"
npm test -- --runInBand 2>&1 | tail -40
npm run lint --silent; npm run -s typecheck
npx tsc --noEmit -p . | head -20
npx vitest run src/cart.test.ts --reporter=verbose
npx prettier --check "src/**/*.{ts,tsx}" && npx eslint src --max-warnings 0
yarn --silent jest --ci; yarn why lodash
node --test test/ 2>&1 | grep -E '^# (pass|fail)'
cargo test --offline --quiet 2>&1 | tail -20
cargo fmt -- --check
cargo fmt --all -- --check && cargo clippy --all-targets -- -D warnings
cargo run -q -- --help; cargo tree -d
go vet ./... && go test -race -count=1 ./... 2>&1 | tail
test -z "$(gofmt -l .)" && echo formatted; gofmt -d main.go
go list -m all | head; go mod verify
make -n install | head
make test 2>&1 | tail -20
./gradlew --offline test --tests '*CartTest' -q; mvn -o -q test
bundle exec rspec spec/cart_spec.rb:12; bundle exec rubocop app
dotnet test --no-restore; dotnet format --verify-no-changes
shellcheck scripts/*.sh; bash -n install.sh
patch --dry-run -p1 < fix.patch
tar -tzf dist/shop-1.0.tar.gz | head; unzip -l dist/*.whl
time (python -m shop.bench >/dev/null)
LC_ALL=C TZ=Pacific/Auckland python -m pytest -q tests/test_dates.py
n=$(grep -c '^def test' tests/test_cart.py); echo $((n * 2)) "${n:-0}" "${PWD##*/}"
case "$(uname -s)" in Linux*) echo linux ;; *) echo other ;; esac
t() { echo "== $1"; ./cli "$@" 2>&1 | head -3; }; t --nope; t ''; t $'a\nb'
for ((i=0; i<3; i++)); do ./cli --seed $i | md5sum; done
ps aux | grep -v grep | grep uvicorn; ss -ltn
(cd "$SDD_BASE" && python -m pytest -q tests/test_cart.py 2>&1 | tail -5)
diff -ru "$SDD_BASE/src" src | diffstat
"""
TRYING = r"""
cat > /tmp/repro.py <<'EOF'⏎from shop import total⏎print(total([]))⏎EOF⏎python /tmp/repro.py
cat <<'EOF' > "$TMPDIR/t.mjs"; node "$TMPDIR/t.mjs"⏎console.log(1)⏎EOF
d=$(mktemp -d) && printf 'a\r\nb\r\n' > $d/in.csv && ./cli $d/in.csv; rm -rf "$d"
mkdir -p /tmp/case/sub && touch /tmp/case/sub/.hidden && ln -s sub /tmp/case/link && ./cli /tmp/case
pytest -q > /tmp/out.txt 2>&1; tail -20 /tmp/out.txt
npm test 2>&1 | tee /tmp/test.log | tail; grep -c FAIL /tmp/test.log
git show HEAD~1:src/cart.py > /tmp/old_cart.py && diff /tmp/old_cart.py src/cart.py
cp -r . /tmp/copy && cd /tmp/copy && sed -i 's/>=/>/' src/cart.py && PYTHONPATH=src pytest -q
cp tests/test_cart.py "$SDD_BASE/tests/" && cd "$SDD_BASE" && pytest -q tests/test_cart.py
mkdir /tmp/old && git archive HEAD~1 | tar -x -C /tmp/old
git clone -q . /tmp/clone && git -C /tmp/clone checkout -q HEAD~1
cd "$(mktemp -d)" && git init -q && git commit -q --allow-empty -m x && tool status
python -m http.server 8123 >/tmp/srv.log 2>&1 & sleep 1; curl -si localhost:8123/ | head; kill %1
(PORT=4100 node server.js &) ; sleep 2; curl -s -X POST -d '{"a":1}' http://127.0.0.1:4100/api
for i in $(seq 20); do nc -z localhost 8000 && break; sleep .2; done; wget -qO- localhost:8000
dd if=/dev/zero of=/tmp/big bs=1M count=50 2>/dev/null; time ./cli /tmp/big
echo x > /tmp/locked && chmod 000 /tmp/locked; ./cli /tmp/locked; echo $?
python -m venv /tmp/v && /tmp/v/bin/pip install -q --no-index --no-deps dist/*.whl
go build -o /tmp/app ./cmd/app && /tmp/app -h 2>/tmp/err; cat /tmp/err
gcc -fsanitize=address -o /tmp/t t.c && /tmp/t
rm -rf .pytest_cache build; find . -name __pycache__ -prune -exec rm -r {} +
cp src/cart.py /tmp/c.bak; perl -pi -e 's/round/int/' src/cart.py; pytest -q; mv /tmp/c.bak src/cart.py
chromium --headless --screenshot=/tmp/p.png localhost:3000 && cp /tmp/p.png "$SDD_EVIDENCE/home.png"
./cli export | sort -o /tmp/a; ./cli export --fast | sort > /tmp/b; cmp /tmp/a /tmp/b
"""
USING_GIT = r"""
git stash -q && pytest -q | tail -3; git stash pop
git checkout HEAD~1 -- src/cart.py && pytest -q; git checkout HEAD -- src/cart.py
git worktree add /tmp/before HEAD~1 && (cd /tmp/before && make test)
git diff HEAD~1 -- src | git apply -R && npm test; git restore .
git bisect start HEAD HEAD~8 && git bisect run pytest -q; git bisect reset
git clean -fdq && git status --short
"""
EDITING = r"""
mkdir -p src/shop/tax && touch src/shop/tax/__init__.py
cat > src/shop/tax/rates.py <<'EOF'⏎RATES = {"push": 1}  # see git log⏎EOF
cat >> CHANGELOG.md <<'EOF' && git diff --stat⏎- Don't `git push` twice.⏎EOF
cat <<'EOF' > src/stack.js; node src/stack.js⏎const s = []; s.push(1);⏎EOF
python3 - <<'EOF' 2>&1 | tail -3; git diff --stat⏎open("a.js", "w").write("items.push(x)")⏎EOF
grep -rl oldName src | xargs sed -i 's/oldName/newName/g'
mv src/util.py src/text.py && rm -f src/*.orig && chmod +x scripts/run.sh
ruff check --fix . && ruff format . && cargo fmt && npx prettier --write src
npm install --save-dev vitest && npm ci
pip install -e '.[test]' -q; uv add httpx; uv sync
go get github.com/google/go-cmp && go mod tidy && go generate ./...
python manage.py makemigrations && python manage.py migrate
npx jest -u; git apply /tmp/fix.patch
curl -fsSL https://example.com/schema.json -o schema.json
"""
COMMITTING = r"""
git add -A && git commit -qm "Add the tax rates" && git log --oneline -1
git add src tests && git commit -m "$(cat <<'EOF'⏎Don't push twice⏎⏎It's (still) safe.⏎EOF⏎)"
git commit -F - <<'EOF' 2>&1 | tail -2⏎Stop the double push of events⏎EOF
git commit --amend --no-edit
git mv src/a.py src/b.py && git rm -q --cached .env
git reset --soft HEAD~1 && git restore --staged package-lock.json
git checkout --theirs uv.lock && git add uv.lock && git commit --no-edit
"""
ROLES = {
    "judge": (JUDGE, LOOKING + TRYING + USING_GIT),
    "implementer": (WRITER, LOOKING + TRYING + USING_GIT + EDITING + COMMITTING),
}


def commands(text):
    return [line.strip().replace("⏎", "\n") for line in text.splitlines() if line.strip()]


def refused(text, rights):
    return [command for command in commands(text) if denial(command, rights)]


if __name__ == "__main__":
    for role, (rights, text) in ROLES.items():
        counts = (len(refused(text, replace(rights, confined=on))) for on in (True, False))
        print(
            role,
            "| {} commands | {} refused in the sandbox | {} with none".format(
                len(commands(text)), *counts
            ),
        )
