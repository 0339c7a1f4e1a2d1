"""Free text: prose or exact text, which the search writes. Other tasks build on its graph."""

MOST_KEYWORDS = 16
