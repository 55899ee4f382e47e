"""Users, tokens, sign-in limits and the audit log."""
