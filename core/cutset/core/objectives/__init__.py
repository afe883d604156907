"""What the optimisers maximise: `objective` has the interface, and `gains` the formula that kernels use."""
