"""The parts of Overcooked that run on the host: reading layouts, building tables, drawing."""
