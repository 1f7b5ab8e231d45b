"""The outbox: what leaves Tenon after a commit, at least once and under one id."""
