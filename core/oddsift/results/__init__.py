"""The Result, its findings, and the sentences that say both."""
