"""Run a Markdown plan with coding agents: implemented, checked, reviewed and recorded."""
