"""One module per way of writing a plan. Each `read` gives an Outline, or None if it finds none."""
