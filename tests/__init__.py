"""A regular package, so that a `tests` folder that some library installs cannot hide it."""
