"""The methods that build a dendrogram: `girvan-newman` from the top, and `hierarchical` from the bottom."""
