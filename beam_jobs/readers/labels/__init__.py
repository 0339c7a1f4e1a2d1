"""What a row's chosen cells mean: text, JSON values, or spans and tags that mark the source."""
