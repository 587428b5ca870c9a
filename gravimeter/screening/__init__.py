"""Find the odd rows of any table, by box plot or by attribute value frequency."""
