"""The steps of the GitHub Action. See action.yml and docs/integrations.md."""
