"""`othello train`."""

from cyclopts import App

from othello_agents.commands.train import dqn, ntuple, zero

app = App(help="Train an agent.")
for command in (dqn.dqn, zero.alphazero, zero.muzero, ntuple.ntuple):
    app.command(command)
