"""What every service shares on the wire: the gate, errors, channels and the server."""
