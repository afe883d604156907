"""Importing an edge table that no process can hold, in stages that each take bounded memory.

`spilling` reads the file once with the ordinary readers, and writes its rows to scratch files.
`merging` sends each row to its range of the sorted edge table, and merges each range into a file.
`finishing` adds the vertices and the report.
"""
