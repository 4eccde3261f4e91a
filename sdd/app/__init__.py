"""The use cases that the command line and the Python API share. Nothing here prints or exits."""
