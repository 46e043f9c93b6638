"""Live stream-json, and the Agent SDKs that speak it."""
