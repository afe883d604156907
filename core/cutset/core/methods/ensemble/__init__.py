"""`ensemble`: a population of partitions, improved by solving what is left when several are overlaid."""
