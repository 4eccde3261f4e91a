"""sdd inside other programs: an MCP server, and a GitHub Action."""
