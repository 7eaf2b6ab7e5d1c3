"""How far an agent, or a game, is from perfect."""
