"""The parts of SMAX that run on the host: its maps, its unit types and drawing."""
