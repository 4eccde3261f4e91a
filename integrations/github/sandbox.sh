#!/usr/bin/env bash
# Makes bubblewrap work on an Ubuntu runner.
set -euo pipefail

works() { bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all true; }
fail() {
  echo "::error::$1"
  exit 2
}

if works 2>/dev/null; then exit 0; fi
command -v apt-get >/dev/null || fail "the sandbox needs an Ubuntu runner, or a working bubblewrap"
as_root=(sudo)
if [ "$(id -u)" = 0 ]; then as_root=(env); fi
install() { "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null; }

"${as_root[@]}" apt-get update -qq
install bubblewrap
if works 2>/dev/null; then exit 0; fi

# Ubuntu 24.04 denies user namespaces to programs without a profile, and ships this one turned off.
install apparmor-profiles
"${as_root[@]}" apparmor_parser -r /usr/share/apparmor/extra-profiles/bwrap-userns-restrict || true
works || fail "bubblewrap cannot start here, as in most containers; run the job on the machine itself"
