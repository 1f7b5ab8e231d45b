"""Every write to the environment is first planned and shown, and then lands exactly so."""
