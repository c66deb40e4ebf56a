"""Tables, markup and charts, shared by the command line, the app and reports."""
