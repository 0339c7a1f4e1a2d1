"""Running an exported model in this process, from either of its files."""
