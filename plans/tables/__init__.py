"""Reading uploaded files into typed tables, and querying them, in killable child processes."""
