"""The command line. A command parses its options, calls `sdd.app` and prints the result."""
