"""Leaving out some of a table's rows.

`predicates` turns the options into tests of Arrow columns. `skipping` and `row_groups` apply those to
partition keys and statistics, before any row is read. `choosing` applies them to each block of rows, from
which it also takes the `bad_rows`. `hubs` works on the rows that are left.
"""
