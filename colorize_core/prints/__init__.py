"""What a scan of a print shows, before any colour is predicted."""
