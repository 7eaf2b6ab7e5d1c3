"""Readers for the file formats in which people keep games.

A reader yields an `Entry` for each game, and also for each line that it ignores, so that nothing
is dropped without being counted. `data.records` then checks the games against the rules.

Each reader takes a `source`: the prefix of locations in messages, such as "games.txt, ".
"""
