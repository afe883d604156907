"""The block model: its evidence for a partition, and the sampler that settles each vertex under it."""
