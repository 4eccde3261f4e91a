#!/usr/bin/env bash
# Installs sdd from the action's own source, and off PATH, so that the project's tools are unchanged.
set -euo pipefail

if [[ ! $INPUT_EXTRAS =~ ^[a-z,\ ]*$ ]]; then
  echo "::error::the input extras takes names separated by commas, such as claude,notify"
  exit 2
fi
cd "$GITHUB_ACTION_PATH" # in the project's folder, its files could shadow venv and pip
python3 -m venv "$RUNNER_TEMP/sdd"
"$RUNNER_TEMP/sdd/bin/pip" install -q --disable-pip-version-check ".${INPUT_EXTRAS:+[$INPUT_EXTRAS]}"
