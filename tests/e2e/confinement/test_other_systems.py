"""What sdd says to systems on which these tests do not run."""

from pathlib import Path

from sdd.system.sandbox import bubblewrap, seatbelt
from sdd.system.sandbox.policy import SandboxPolicy


def test_on_macos_the_temp_folders_are_writable_except_for_what_is_guarded_inside():
    user, state = Path("/private/tmp/repo"), Path("/private/tmp/state")
    policy = SandboxPolicy({state: False}, Path("/temp"), network=True, hidden=(user,))
    _, profile, *rest = seatbelt.arguments(policy)
    for name, _, path in (word.partition("=") for word in rest if word.startswith("PATH")):
        profile = profile.replace(f'(param "{name}")', f'"{path}"')

    def position(verb, path):
        return profile.index(f'({verb} file-write* (subpath "{path}"))')

    allowed = max(position("allow", path) for path in ("/private/tmp", "/private/var/folders"))
    assert allowed < min(position("deny", path) for path in (user, state))


def test_the_remedy_names_ubuntus_apparmor_profile():
    assert "bwrap-userns-restrict" in bubblewrap.REMEDY
