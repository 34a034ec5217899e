"""Files as bytes and arrays: sources, encodings, and what is too large for memory."""
