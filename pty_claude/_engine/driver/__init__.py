"""All input and output for the core: one loop, one timer, and one worker for key scripts. It decides nothing."""
