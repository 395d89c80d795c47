"""The public functions. Each file has those of one method, with their derivative rules."""
