"""The lowest layer: validation, linear algebra, operators, serialization and constants."""
