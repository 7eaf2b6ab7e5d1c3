"""A reader for each kind of file that other people's games come in.

A reader finds the games and yields them as `Entry`s; `data.records` applies the rules. Its `source`
is the beginning of a place in a message, such as "games.txt, ".
"""
