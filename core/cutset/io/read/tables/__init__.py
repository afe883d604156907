"""Tables: their layout in text, their cells, and what their columns mean."""
