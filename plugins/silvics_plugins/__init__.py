"""The methods that ship with Silvics. Each module is a plugin, found by its entry point."""
