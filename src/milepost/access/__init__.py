"""Who is calling: users and groups, their tokens, passwords and sessions, and the audit trail."""
