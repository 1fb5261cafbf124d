"""The log and the checkpoints."""
