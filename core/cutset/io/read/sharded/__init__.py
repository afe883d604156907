"""Importing an edge table that no process can hold, in steps that each take bounded memory.

`spilling` reads the file once with the ordinary readers and sets its rows aside.
`merging` deals them into ranges of the sorted edge table, and merges each range.
`finishing` adds the vertices and the report. Whoever runs the steps moves the rows between them.
"""
