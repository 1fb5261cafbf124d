"""Who is calling: tokens, sign-in links and sessions."""
