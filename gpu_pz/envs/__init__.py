"""The built-in games: a package for each family, and drop-in modules such as `simple_tag_v4`."""
