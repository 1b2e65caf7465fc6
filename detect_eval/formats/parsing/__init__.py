"""What lies below the readers: files as text, rows, JSON or XML, however they were saved."""
