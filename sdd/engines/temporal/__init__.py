"""The engine that spreads a run over many machines. It needs the `temporal` extra.

The client (`launch`, `link`, `mirror`, `wreck`) hands a journal to a workflow (`workflow`,
`logbook`), which runs the flow and has workers (`worker`, `bench`, `courier`) carry out its steps.
Temporal carries `messages`; large things go through a git remote (`depot`, `cargo`, `overflow`).
"""
