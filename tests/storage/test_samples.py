"""Files from earlier releases still open. make_samples.py writes the sample of a new kind of model."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import thalweg as tw

SAMPLES = sorted((Path(__file__).parent / "samples").glob("*.thalweg"))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_predicts_what_it_did_and_saves_again(path, tmp_path):
    known = json.loads(path.with_suffix(".json").read_text())
    model, inputs = tw.load(path), pl.DataFrame(known["inputs"])
    predictions = model.predict(inputs)
    if predictions.dtype.kind == "f":
        np.testing.assert_allclose(predictions, known["predictions"], rtol=1e-10)
    else:
        assert predictions.tolist() == known["predictions"]
    tw.save(model, tmp_path / "again")
    assert np.array_equal(tw.load(tmp_path / "again").predict(inputs), predictions)


def test_every_storable_class_has_a_sample():
    storable = {name for name in tw.__all__ if hasattr(getattr(tw, name), "_from_stored")}
    assert storable <= {type(tw.load(path)).__name__ for path in SAMPLES}
