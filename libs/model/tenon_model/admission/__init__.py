"""Admission: who may use how much of each scarce thing, after Kubernetes' API Priority and Fairness.

Each call belongs to a `Requester`, and each scarce thing is a `Pool` that requesters share.
"""
