"""The command line: its inputs and its picture."""
