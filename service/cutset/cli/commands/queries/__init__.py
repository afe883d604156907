"""The commands that ask about a result: of a job on a service, or in a file on this machine."""
