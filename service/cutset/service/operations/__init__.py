"""Looking after a deployment: backup, restore and the removal of unused files."""
