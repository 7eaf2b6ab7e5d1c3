from othello_gym.board import *
from othello_gym.play.arena import match
from othello_gym.play.collection import collect, published_grid
from othello_gym.data.views import transitions
from othello_gym.players.specs import make_agent
