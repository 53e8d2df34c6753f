"""The example notebook, in a real Jupyter kernel."""

import re

import nbformat
from nbclient import NotebookClient

from system.programs import ROOT


def words(html):
    return " ".join(re.sub("<[^>]*>", " ", html).split())


def test_the_example_goes_from_a_frame_to_a_finding(tmp_path, monkeypatch):
    for folder in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(folder, str(tmp_path))
    notebook = nbformat.read(ROOT / "examples/stands_out.ipynb", as_version=4)
    nbformat.validate(notebook)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {output.output_type for output in outputs} == {"execute_result"}
    drawn = [output.data["text/html"] for output in outputs]
    assert not re.search(r"<script|<link|src=|url\(|@import", "".join(drawn))
    _, common, surprising, funnel, _, not_yet, ticks, _ = map(words, drawn)
    assert "milk → milk" in common
    assert "cat" not in common
    for answer in (surprising, ticks):
        assert re.search(r"against expected cat food → cat litter \d+ where [\d.]+ were expected", answer)
    started, finished = map(
        int, re.search(r"cat food (\d+) .* cat food → cat litter (\d+) ", funnel).groups()
    )
    assert f"shape: ({started - finished}, " in not_yet
    assert re.search(r"^13 ticks .* cat food → cat litter \d+ tracked: \d+ → \d+", ticks)
