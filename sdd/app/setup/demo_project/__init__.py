"""A small project, a plan for it, and a scripted agent: what `sdd demo` runs."""
