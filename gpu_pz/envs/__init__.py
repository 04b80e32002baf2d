"""The built-in games. The versioned modules, such as `simple_tag_v4`, are PettingZoo drop-ins."""
