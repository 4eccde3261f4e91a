"""Runs one dispatch: chooses the model, renders the prompt, retries and counts the cost."""
