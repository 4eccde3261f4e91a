"""The built-in agent: sdd holds the conversation, calls the model and runs its tools.

Start at `loop`. A vendor supplies a `Model`, which is its client and its wire format.
"""
