"""Notifications: the `notify` node, inboxes, and mail."""
