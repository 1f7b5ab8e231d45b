"""Measures what one organization notices while another, or a stranger, floods Tenon."""
