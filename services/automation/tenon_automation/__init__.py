"""The automation service: flow runs, timers, and what else an app does outside a record write."""
