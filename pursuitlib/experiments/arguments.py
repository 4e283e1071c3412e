"""Argument checks that the experiments share."""

from collections.abc import Collection


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Raise ValueError unless the argument `name` has one of the `choices` as its `value`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, got {value!r}")


def check_range(name: str, value: float, maximum: float) -> None:
    """Raise ValueError unless the argument `name` has a `value` from 0 to `maximum`."""
    if not 0 <= value <= maximum:
        raise ValueError(f"{name} must be from 0 to {maximum}, got {value}")
