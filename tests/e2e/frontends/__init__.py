"""The Python API, HTTP, ACP, PraisonAI, doctor, and the manual's examples."""
