"""The user's configuration, as far as we can read it. It may lead to a refusal, and never grants anything."""
