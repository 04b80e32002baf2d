"""What the trainer and the adapters have in common. Like them, it uses only the public API."""
