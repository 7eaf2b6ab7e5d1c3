"""A pattern evaluation for 6x6, learned by self-play and searched with alpha-beta."""
