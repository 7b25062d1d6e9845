"""From GRC to the circuit."""
