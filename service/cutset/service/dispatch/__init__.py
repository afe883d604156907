"""From the queue to the workers: choosing what runs next, claiming it, and recording how it ended."""
