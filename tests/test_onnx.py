import pickle

import numpy as np
import pytest
import torch
from torch import nn

import othello_agents
from helpers import first_legal
from othello_agents import OthelloDQN, prefill
from othello_gym import OthelloError, Reward, check_agent, collect, make_agent, match, positions

pytestmark = pytest.mark.libraries

ALL_TERMS = Reward(flips=0.2, discs=0.05, border=0.5, win=3, margin=2, potential=4, gamma=0.99)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def some_games(size):
    return collect([("random", "greedy")], games=30, size=size, seed=7, progress=False)


def run(path, boards):
    """The outputs by name, with onnxruntime alone."""
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    outputs = session.run(None, {"boards": boards.astype(np.float32)})
    return dict(zip((output.name for output in session.get_outputs()), outputs, strict=True))


def trained(model):
    prefill(model, some_games(4))
    return model.learn_offline(5, progress=False)


def dqn(network, **options):
    return trained(OthelloDQN(network, size=4, buffer_size=5000, batch_size=16, seed=0, **options))


def convolutional():
    layers = nn.Unflatten(1, (1, 4)), nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU()
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(), nn.Linear(64, 16))


class PolicyValue(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(16, 17)

    def forward(self, boards):
        outputs = self.layer(boards.flatten(1))
        return outputs[:, :16], outputs[:, 16].tanh()


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (lambda: make_agent("dqn"), 8),
        (lambda: dqn("afterstate", reward=ALL_TERMS).as_agent(), 4),
        (lambda: dqn("plain", dueling=True).as_agent(), 4),
        (lambda: dqn(convolutional).as_agent(), 4),
    ],
    ids=["shipped", "afterstate", "plain", "own"],
)
def test_an_exported_dqn_has_the_agents_q_values(make, size):
    agent, (boards, masks, *_) = make(), positions(some_games(size))
    path = othello_agents.export_onnx(agent, "new/dqn.onnx", size=size)
    expected = agent.move_values_batch(boards, masks)
    q_values = run(path, boards)["q_values"]
    assert q_values == pytest.approx(np.where(masks, expected, -np.inf), abs=1e-3)
    assert b"export.py" not in path.read_bytes()

    loaded = make_agent(f"onnx:{path}")
    assert np.array_equal(loaded.act_batch(boards, masks), q_values.argmax(axis=1))
    assert loaded.move_values_batch(boards, masks)[masks] == pytest.approx(q_values[masks])


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (lambda: make_agent("alphazero"), 6),
        (lambda: trained(othello_agents.AlphaZero("plain", size=4, seed=0)).as_agent(), 4),
        (lambda: trained(othello_agents.AlphaZero(size=4, seed=0)).as_agent(), 4),
        (lambda: trained(othello_agents.AlphaZero(PolicyValue, size=4, seed=0)).as_agent(), 4),
    ],
    ids=["shipped", "plain", "afterstate", "own"],
)
def test_an_exported_alphazero_has_the_agents_policy_and_values(make, size):
    agent, (boards, masks, *_) = make(), positions(some_games(size))
    outputs = run(othello_agents.export_onnx(agent, "zero.onnx"), boards)
    roots = agent.network_for(size).model().roots(boards, masks)
    priors = torch.tensor(outputs["logits"]).softmax(dim=1).numpy()
    assert priors == pytest.approx(roots.priors, abs=1e-3)
    assert outputs["values"] == pytest.approx(roots.values, abs=1e-3)


def test_a_graph_that_differs_from_the_agent_is_not_written(tmp_path):
    class Inconstant(nn.Linear):
        def forward(self, boards):
            return super().forward(boards.flatten(1)) + float(torch.compiler.is_compiling())

    agent = OthelloDQN(lambda: Inconstant(16, 16), size=4, buffer_size=100).as_agent()
    with pytest.raises(OthelloError, match="differs from the agent"):
        othello_agents.export_onnx(agent, "dqn.onnx")
    with pytest.raises(OthelloError, match="only DQN and AlphaZero"):
        othello_agents.export_onnx("mcts:10", "dqn.onnx")
    assert not list(tmp_path.iterdir())


def write_model(outputs, *, shape=("n", 4, 4), external=False, **changes):
    """A model without torch. It prefers low actions, and its values are the lead in discs."""
    import onnx
    from onnx import helper, numpy_helper

    weights = {
        "zeros": np.zeros((16, 16)),
        "preferences": -np.arange(16) / 10,
        "lead": np.full((16, 1), 1 / 16),
    } | changes
    nodes = [
        helper.make_node("Flatten", ["input_1"], ["flat"]),
        helper.make_node("Gemm", ["flat", "zeros", "preferences"], [outputs[0]]),
        helper.make_node("MatMul", ["flat", "lead"], ["values"]),
    ]
    graph = helper.make_graph(
        nodes,
        "mine",
        [helper.make_tensor_value_info("input_1", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(x.astype(np.float32), name) for name, x in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, "mine.onnx", save_as_external_data=external, size_threshold=0)
    return "onnx:mine.onnx"


@pytest.mark.parametrize("outputs", [["q_values"], ["logits"], ["logits", "values"]])
def test_a_model_from_another_framework_plays_its_best_legal_move(outputs, tmp_path):
    agent = make_agent(write_model(outputs, external=True))
    packed = pickle.dumps(agent)
    for file in tmp_path.iterdir():
        file.unlink()
    assert len(check_agent(agent, size=4)) == 7
    played = [
        match(x, "greedy", games=20, size=4, progress=False).played
        for x in (agent, pickle.loads(packed))
    ]
    assert played[0] == played[1]
    boards, masks, *_ = positions(some_games(4))
    assert agent.act_batch(boards, masks).tolist() == list(map(first_legal, boards, masks))


def test_search_makes_a_model_with_values_stronger():
    spec = write_model(["logits", "values"])
    assert match(f"{spec},simulations=100", spec, games=60, size=4).interval[0] > 0.5


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (lambda: write_model(["q_values"]) + ",simulations=5", "needs outputs named logits and"),
        (lambda: write_model(["output_0"]), "named q_values or logits; it has output_0"),
        (lambda: write_model(["logits"], shape=(1, 4, 4)), "dynamic batch size"),
        (lambda: write_model(["logits"], shape=("n", 16)), r"shape \(n, size, size\)"),
        (lambda: "onnx:missing.onnx", "does not exist"),
        (lambda: f"onnx:{__file__}", "not a valid ONNX model"),
    ],
)
def test_other_files_are_refused_with_the_cause(spec, message):
    with pytest.raises(OthelloError, match=message):
        make_agent(spec())


@pytest.mark.parametrize("simulations", [0, 8])
def test_a_legal_move_may_have_probability_zero(simulations):
    preferences = np.where(np.arange(16) % 2, 0, -np.inf)
    spec = write_model(["logits", "values"], preferences=preferences)
    agent, (boards, masks, *_) = make_agent(spec, simulations=simulations), positions(some_games(4))
    actions, has_odd = agent.act_batch(boards, masks), masks[:, 1::2].any(axis=1)
    assert masks[np.arange(len(masks)), actions].all()
    assert not has_odd.all()
    assert simulations or (actions[has_odd] % 2).all()
    assert np.isfinite(agent.move_values_batch(boards, masks)[masks]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"preferences": np.full(16, 1 / 16)}, "softmax"),
        ({"lead": np.ones((16, 1))}, "outside -1 to 1"),
        ({"preferences": np.full(16, np.nan)}, "finite"),
    ],
)
def test_outputs_that_would_mislead_the_search_are_refused(changes, message):
    with pytest.raises(OthelloError, match=message):
        make_agent(write_model(["logits", "values"], **changes), simulations=8)


def test_a_file_is_identified_by_its_content_and_a_subclass_is_not():
    first = make_agent(write_model(["logits"]))
    second = make_agent(write_model(["logits"], preferences=np.zeros(16)))
    assert len({first.fingerprint(), second.fingerprint()} - {None}) == 2
    assert type("Mine", (type(first),), {"__module__": "mine"})("mine.onnx").fingerprint() is None
