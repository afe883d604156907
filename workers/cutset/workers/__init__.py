"""The Dask side: starting or joining a cluster, the tasks that it runs, and the files that they share.

The service reaches all of it through `facade`.
"""
