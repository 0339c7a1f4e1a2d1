"""All that an app needs to run a model: the file, its callers, cases, a page and a card."""
