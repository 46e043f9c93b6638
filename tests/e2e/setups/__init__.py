"""The user's account, configuration and home, and the dialogs that they bring."""
