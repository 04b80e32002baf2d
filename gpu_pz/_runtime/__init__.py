"""A batch's memory, and what goes into and comes out of a launch."""
