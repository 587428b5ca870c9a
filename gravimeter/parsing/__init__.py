"""From text to drops: cells, columns and the wire formats, for the link and for files alike."""
