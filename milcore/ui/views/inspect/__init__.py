"""The Inspect page: one bag and the reasons for its scores, and the trust checks."""
