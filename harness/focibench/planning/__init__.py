"""From command-line overrides to checked, keyed cells."""
