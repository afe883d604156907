"""Writing files for users and for other tools."""
