"""The commands that list and change the records of a running service, in a module per resource."""
