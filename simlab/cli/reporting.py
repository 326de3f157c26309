"""."""

from simlab.cli import options

COMMANDS: options.Commands = {}
