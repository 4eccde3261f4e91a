"""What the backends that drive a vendor's agent program have in common."""
