"""The event log as callers read it: a record's history, the feed, and watches."""
