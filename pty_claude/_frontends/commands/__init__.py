"""The commands for lasting sessions."""
