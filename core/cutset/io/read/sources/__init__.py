"""Opening files and folders as bytes or text, whatever they are packed in."""
