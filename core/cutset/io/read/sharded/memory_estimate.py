from cutset.io.read.importing.memory_estimate import vertex_table_bytes as vertex_table_bytes
