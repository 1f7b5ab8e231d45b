"""Gateway: REST, transcoded from the options in the protos."""
