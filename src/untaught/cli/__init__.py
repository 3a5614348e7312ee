"""The command line: it parses, calls one job and prints. One file per command."""
