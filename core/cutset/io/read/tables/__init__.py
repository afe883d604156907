"""Tables in text: their layout, their cells, and what their columns mean."""
