"""Prints a benchmark's figures."""


def show(figures: dict, indent: str = "") -> None:
    for name, value in figures.items():
        if isinstance(value, dict):
            print(f"{indent}{name}")
            show(value, indent + "  ")
        else:
            shown = round(value, 3) if isinstance(value, float) else value
            print(f"{indent}{name}: {shown}", flush=True)
