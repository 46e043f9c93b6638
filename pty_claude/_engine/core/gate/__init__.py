"""Answers to hooks: whether a request, a tool call or the end of a turn may go ahead. A guard fails closed."""
