import subprocess
import sys
import zipfile

import numpy as np
import pytest
from assays import assay
from sklearn.linear_model import Ridge

import thalweg as tw

X, Y = assay()["dose", "heat"], assay()["growth"]


def edit_manifest(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old.encode() in members["manifest.json"]
    members["manifest.json"] = members["manifest.json"].replace(old.encode(), new.encode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_loaded_model_is_the_saved_one(tmp_path):
    model = tw.PolynomialRegression(alpha="auto").fit(X, Y)
    tw.save(model, tmp_path / "model")
    loaded = tw.load(tmp_path / "model")
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert loaded.get_params() == model.get_params()
    assert str(loaded.summary()) == str(model.summary())


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    class LinearRegression(tw.LinearRegression):
        pass

    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(ValueError, match="not fitted"):
        tw.save(tw.LinearRegression(), path)
    with pytest.raises(TypeError, match="cannot be saved"):
        tw.save(LinearRegression().fit(X, Y), path)
    with pytest.raises(TypeError, match="not a Ridge"):
        tw.save(Ridge().fit(X, Y), path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "newer thalweg"),
        ('"LinearRegression"', '"Forest"', "holds a 'Forest'"),
        ('"LinearRegression"', '"minimize"', "holds a 'minimize'"),
        ('"LinearRegression"', '"thalweg.fit.linear.LinearRegression"', "does not have"),
        ('"path_"', '"predict"', "damaged: a LinearRegression has no attribute 'predict'"),
        ('"n_features_in_", 2', '"n_features_in_", 3', "damaged: .* do not fit together"),
    ],
)
def test_an_edited_file_is_refused(tmp_path, old, new, message):
    tw.save(tw.LinearRegression().fit(X, Y), tmp_path / "model")
    edit_manifest(tmp_path / "model", old, new)
    with pytest.raises(ValueError, match=message):
        tw.load(tmp_path / "model")


def test_storage_loads_no_heavy_library():
    code = "import sys, thalweg; thalweg.load; print({'sklearn', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_layer_sizes_given_as_a_range_are_saved(tmp_path):
    X = np.arange(12.0).reshape(6, 2)
    model = tw.MLPRegressor(range(3, 1, -1), random_state=0).fit(X, X[:, 0])
    tw.save(model, tmp_path / "model")
    assert np.array_equal(tw.load(tmp_path / "model").predict(X), model.predict(X))
