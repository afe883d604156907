"""One module per section of docs/benchmarks.md. Each has `run(bench)`, which returns Markdown."""
