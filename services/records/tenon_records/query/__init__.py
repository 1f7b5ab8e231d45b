"""Reading records: filters, pages, groups and expansions."""
