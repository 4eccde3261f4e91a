"""The engine that spreads a run over many machines. It needs the `temporal` extra.

The client (`launch`, `client`, `journal_sync`, `recovery`) sends a journal to a workflow
(`workflow`, `journal`), which runs the flow. Workers (`worker`, `activities`, `reporter`) execute
its steps. Temporal carries `messages`; commits, files and large payloads go through a git remote
(`remote_store`, `artifacts`, `large_payloads`).
"""
