"""Actions: which ones are declared, who may run one, and what running it does."""
