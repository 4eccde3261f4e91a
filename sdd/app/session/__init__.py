"""What every command that dispatches does before and after its flow."""
