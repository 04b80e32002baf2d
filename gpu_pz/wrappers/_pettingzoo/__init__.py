"""PettingZoo's adapters."""
