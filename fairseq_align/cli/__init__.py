"""The fairseq-align command. Each file is one subcommand."""
