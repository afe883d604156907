"""Recursive bisection, and the two methods that are little more: `spectral-modularity` and `kernighan-lin`.

A method gives `driver.bisect` a `SplitRule`, which splits one connected part in two. The driver takes care of
components, `k`, stopping, refinement, tasks and the order of the vertices. `spectral_modularity` is a short
example.
"""
