from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

import untaught as ut
from untaught.charts.voronoi import cell

X = np.random.default_rng(0).normal(size=(200, 2))


def test_history_is_lloyds_algorithm():
    model = ut.KMeans(4, init=X[:4], tol=0).fit(X)
    steps, centers = model.history(X), X[:4]
    for step in steps:
        distances = cdist(X, centers, "sqeuclidean")
        assert step.centers == pytest.approx(centers)
        assert step.sum_of_squares == pytest.approx(distances.min(axis=1).sum())
        centers = np.array([X[distances.argmin(axis=1) == c].mean(axis=0) for c in range(4)])
    assert len(steps) > 3
    assert steps[-1].centers == pytest.approx(model.cluster_centers_)


def test_cells_tile_the_box_and_hold_their_nearest_points():
    centers = np.random.default_rng(1).random((12, 2))
    box = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)])
    cells = [cell(center, centers, box) for center in centers]
    assert sum(ConvexHull(corners).volume for corners in cells) == pytest.approx(1)
    for own, corners in enumerate(cells):
        distances = cdist(corners, centers)
        assert distances[:, own] == pytest.approx(distances.min(axis=1))


def test_a_picture_has_every_row_and_cell_and_keeps_names_as_text(tmp_path):
    frame = pd.DataFrame(X, columns=["<b>a", "b"])
    figure = ut.KMeans(3, random_state=0).fit(frame).plot(frame)
    root = ElementTree.parse(figure.save(tmp_path / "cells.svg")).getroot()
    assert len(root.findall(".//{*}polygon")) == len(root.findall(".//{*}circle")) == 3
    assert sum(path.get("d").count("M") for path in root.findall(".//{*}path")) == len(X)
    assert "<b>a" in "".join(root.itertext())
    assert figure._repr_html_() in figure.save(tmp_path / "cells.html").read_text()
    with pytest.raises(ut.InputError, match=r"\.svg or \.html"):
        figure.save(tmp_path / "cells.png")


def test_an_animation_has_a_frame_for_each_step():
    model = ut.KMeans(4, init=X[:4], tol=0).fit(X)
    root = ElementTree.fromstring(model.plot(X, animate=True).svg)
    assert len(root.findall(".//{*}animate")) == len(model.history(X))


def test_wider_data_gets_a_message():
    with pytest.raises(ut.InputError, match="two columns"):
        ut.KMeans(2).fit(np.eye(3)).plot(np.eye(3))
