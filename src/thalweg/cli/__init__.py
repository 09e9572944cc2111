"""The command line: arguments in, printing out. Each command imports what it needs only when it runs."""
