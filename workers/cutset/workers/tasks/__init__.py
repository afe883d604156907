"""What runs on a worker: imports, jobs, and the heavy work behind queries."""
