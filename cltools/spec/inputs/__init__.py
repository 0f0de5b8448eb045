"""The files that a command is given or finds: settings, variants files and profiles."""
