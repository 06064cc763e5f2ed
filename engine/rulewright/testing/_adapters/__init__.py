"""One module for each agent framework. Each is imported only when one of its agents is run."""
