"""What sdd says to systems on which these tests do not run."""

from pathlib import Path

from sdd.system.sandbox import bubblewrap, seatbelt
from sdd.system.sandbox.policy import Access, SandboxPolicy


def test_on_macos_a_deeper_rule_comes_later_and_hidden_means_unreadable():
    user, objects = Path("/private/tmp/repo"), Path("/private/tmp/repo/.git/objects")
    policy = SandboxPolicy({objects: Access.READ, user: Access.HIDDEN}, Path("/temp"), network=True)
    _, profile, *rest = seatbelt.arguments(policy)
    for name, _, path in (word.partition("=") for word in rest if word.startswith("PATH")):
        profile = profile.replace(f'(param "{name}")', f'"{path}"')

    def position(rule, path):
        return profile.index(f'({rule} (subpath "{path}")')

    allowed = position("allow file-write*", "/private/tmp")
    assert '(allow file-write* (subpath "/private/var/folders"))' in profile
    assert allowed < min(position("deny file-write*", path) for path in (user, objects))
    assert position("deny file-read-data", user) < position("allow file-read-data", objects)
    assert position("deny network-outbound (remote unix-socket", user) > allowed


def test_the_remedy_names_ubuntus_apparmor_profile():
    assert "bwrap-userns-restrict" in bubblewrap.REMEDY
