"""Non-local Bayes: estimate each patch under a Gaussian fitted to the similar patches near it."""
