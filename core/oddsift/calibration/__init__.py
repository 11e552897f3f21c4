"""From values and scores to p, from p to q, and from q to flags. No other module decides what is flagged."""
