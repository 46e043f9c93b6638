"""Who has the keyboard next: a dialog, an interrupt, a change of mode, a prompt or a person."""
