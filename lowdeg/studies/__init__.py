"""One typed function per command, sweeps over them, and their store."""
