"""AnnData's `.h5ad` files, and the checked reading of the HDF5 that they are made of."""
