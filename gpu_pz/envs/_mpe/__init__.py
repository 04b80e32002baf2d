"""What the multi-agent particle environments (MPE) have in common."""
