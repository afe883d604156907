"""What a batch does besides its jobs: giving a table's groups theirs, and writing its dataset."""
