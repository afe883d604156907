"""From a submitted job to work on the cluster: admission, the choice of what runs next, and its run."""
