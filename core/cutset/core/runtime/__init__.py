"""What code runs on: the compiler of kernels, threads, random seeds and the limits of the machine."""
