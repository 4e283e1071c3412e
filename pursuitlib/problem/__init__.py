"""A validated solver call: its batch, options and noise model, and the builder of its result."""
