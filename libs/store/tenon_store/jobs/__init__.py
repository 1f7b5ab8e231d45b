"""Durable jobs: work that outlasts a call, done a step at a time by whichever replica is free."""
