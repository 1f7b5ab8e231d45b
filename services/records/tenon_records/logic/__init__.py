"""Apps' scripts inside a unit of work: their `ctx.api`, hooks on writes and reads, and `async` hooks."""
