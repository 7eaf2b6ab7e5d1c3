"""Measure how well a language model plays Othello, beside random play.

It needs `pip install transformers`, and downloads the model from Hugging Face on first use.
"""

from collections.abc import Callable

from othello_agents import TextAgent, grade
from othello_gym import match
from othello_gym.cli import run_script


def load(model: str, tokens: int) -> Callable[[str], str]:
    """Return a function from a prompt to the reply. A call to a paid API would do as well."""
    from transformers import pipeline

    chat = pipeline("text-generation", model, dtype="float32")

    def generate(prompt: str) -> str:
        # We begin the reply, or a small model would spend its tokens on repeating the question.
        messages = [
            {"role": "user", "content": prompt},
            {"role": "assistant", "content": "My move is"},
        ]
        (answer,) = chat(messages, max_new_tokens=tokens, do_sample=False)
        return answer["generated_text"][-1]["content"]

    return generate


def main(
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    *,
    sample: int = 100,
    games: int = 10,
    tokens: int = 16,
    seed: int = 0,
) -> None:
    """Grade a chat model on solved positions, and play it against random.

    Args:
        model: Its name on Hugging Face, or its folder.
        sample: How many positions to grade it on.
        games: How many games to play. An illegal answer loses the game.
        tokens: The longest reply. A model that thinks aloud needs many more.
        seed: Chooses the positions and the openings.
    """
    model_agent = TextAgent(load(model, tokens), name=model)
    print("| Player | Illegal answers | Blunders | Best moves | Score against random | Forfeits |")
    print("|---|---:|---:|---:|---:|---:|")
    for agent in (model_agent, "random"):
        graded = grade(agent, sample=sample, illegal="forfeit", seed=seed)
        played = match(agent, "random", games=games, illegal="forfeit", seed=seed)
        moves = graded.overall
        cells = [graded.agent, f"{graded.illegal_moves} of {moves.positions}"]
        cells += [f"{moves.blunders:.1%}", f"{moves.best:.1%}", f"{played.score:.3f}"]
        print(f"| {' | '.join(cells)} | {played.illegal_moves[0]} of {played.games} |")


if __name__ == "__main__":
    run_script(main)
