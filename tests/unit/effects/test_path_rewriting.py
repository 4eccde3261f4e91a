from pathlib import Path

import pytest

from sdd.effects.checkouts.setup.path_rewriting import PathRewriter


@pytest.mark.parametrize(
    ("text", "rewritten"),
    [
        ("/me/app/bin:/usr/bin", "/copy/bin:/usr/bin"),
        ("-O2 -I/me/app/src -isystem/me/app", "-O2 -I/copy/src -isystem/copy"),
        ("sqlite:////me/app/dev.db", "sqlite:////copy/dev.db"),
        ('cd ~/app && ls "$HOME/app" ${HOME}/app/a', 'cd /copy && ls "/copy" /copy/a'),
        ("/me/app/.github /me/app/tools2", "/copy/.github /copy/tools2"),
        ("/me/app/.git/objects /me/app/tools/bin ~/app/tools", None),
        ("/me/app2 /mnt/me/app /mnt/a-b/me/app postgres://me/app", None),
    ],
)
def test_only_paths_into_the_checkout_are_rewritten(text, rewritten, monkeypatch):
    monkeypatch.setenv("HOME", "/me")
    kept = (Path("/me/app/.git"), Path("/me/app/tools"))
    assert PathRewriter((Path("/me/app"),), Path("/copy"), kept).text(text) == (rewritten or text)
