"""What `gpu-pz play` tells a picture."""

from gpu_pz import Values


def seat_in(values: Values) -> int | None:
    """The agent that a person plays, if the picture is for one."""
    return int(values["play.seat"]) if "play.seat" in values else None
