import json
import os
import re

import pytest

from helpers import ROOT

TUTORIAL = ROOT / "docs/tutorial.ipynb"


def test_the_tutorial_is_stored_with_its_pictures_and_its_links_lead_somewhere():
    cells = json.loads(TUTORIAL.read_text(encoding="utf-8"))["cells"]
    assert all(cell["outputs"] for cell in cells if cell["cell_type"] == "code")
    assert json.dumps(cells).count("image/png") >= 10
    links = re.findall(r"\]\((\w+\.md)\)", "".join(line for c in cells for line in c["source"]))
    assert links
    assert all((TUTORIAL.parent / link).exists() for link in links)


@pytest.mark.outside
def test_the_tutorial_runs_draws_and_learns(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(TUTORIAL, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    check = "assert othello_gym.match(agent, 'random', games=240).interval[0] > 0.7"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    as_a_user_has_it = {name: text for name, text in os.environ.items() if name != "MPLBACKEND"}
    nbclient.NotebookClient(notebook, timeout=900).execute(cwd=tmp_path, env=as_a_user_has_it)

    for cell in cells:
        assert cell.outputs, cell.source
        for output in cell.outputs:
            assert output.output_type != "stream", output.text  # such as a warning
            assert all(map(has_content, output.data.items())), cell.source
        drawn = cell.outputs[-1].data.keys() - {"text/plain"}
        assert drawn, f"only a repr comes of {cell.source}"
    assert "image/png" in cells[0].outputs[0].data
    assert cells[-2].outputs[-1].data["text/html"].count("<img") == 6


def has_content(kind_and_text):
    kind, text = kind_and_text
    visible = re.sub(r"<(?!img)[^>]*>", "", text) if kind == "text/html" else text
    return visible.strip() and "with 0 Axes" not in text
