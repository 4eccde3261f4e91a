"""The built-in agent: sdd holds the conversation, calls the model and runs its tools."""
