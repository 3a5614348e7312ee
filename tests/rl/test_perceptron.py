import runpy
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import untaught as ut
from untaught.rl.alpha_rule import correct_errors, reinforce
from untaught.rl.perceptron import AlphaPerceptron
from untaught.rl.trace_rule import trace_links

EXAMPLE = Path(__file__).parents[2] / "examples" / "spontaneous_generalization.py"
both_kinds = pytest.mark.parametrize("kind", ["discrete", "continuous"])
X, Y = make_blobs(300, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)


def test_only_active_connections_change_and_all_alike():
    weights = np.array([[1.0, 2, 3], [4, 5, 6]])
    reinforce(weights, np.array([True, False, True]), 1, 0.5)
    assert weights.tolist() == [[1, 2, 3], [4.5, 5, 6.5]]


@pytest.mark.parametrize(
    ("continuous", "after"),
    [
        (False, [[2, 2, 4], [3, 5, 5], [0, 0, 0]]),
        (True, [[2.75, 2, 4.75], [2.25, 5, 4.25], [0, 0, 0]]),
    ],
)
def test_error_correction_on_literal_weights(continuous, after):
    weights = np.array([[1.0, 2, 3], [4, 5, 6], [0, 0, 0]])
    activity = np.array([[False, True, True], [True, False, True]])
    assert correct_errors(weights, activity, np.array([1, 0]), np.arange(2), 1.0, continuous) == 1
    assert weights.tolist() == after


def test_the_trace_rule_rests_at_the_links():
    activity = np.random.default_rng(0).random((2100, 4)) < 0.4
    links, mean = trace_links(activity, 4)
    trace, change = np.zeros(4), np.zeros((4, 4))
    for frame in activity - mean:
        change += np.outer(frame, trace - frame @ links) - 1e-3 * links
        trace = 0.75 * trace + 0.25 * frame
    assert abs(change).max() < 1e-9 < abs(links).max()


@both_kinds
@pytest.mark.parametrize("seed", range(3))
def test_converges_on_separable_data(kind, seed):
    rows = np.random.default_rng(seed).normal(size=(400, 5))
    side = rows @ [1, -2, 0.5, 0, 1]
    rows, labels = rows[abs(side) > 0.3], side[abs(side) > 0.3] > 0
    model = AlphaPerceptron(reinforcement=kind, random_state=seed).fit(rows, labels)
    assert model.n_iter_ < model.max_iter
    assert model.score(rows, labels) == 1


def test_units_of_measure_change_nothing():
    first, second = (AlphaPerceptron(random_state=0).fit(x, Y) for x in (X, X * [1e3, 0.01] + 50))
    assert np.array_equal(first.weights_, second.weights_)


@both_kinds
@pytest.mark.parametrize("shift", [0, -5])
def test_learns_from_reward_alone(kind, shift):
    model = AlphaPerceptron(reinforcement=kind, random_state=0)
    model.learn_from_reward(X[:200], lambda row, answer: shift + (answer == Y[row]), [0, 1, 2])
    assert model.score(X[200:], Y[200:]) > 0.95


@both_kinds
@pytest.mark.parametrize("seed", range(3))
def test_finds_groups_with_no_teacher(kind, seed):
    model = AlphaPerceptron(reinforcement=kind, random_state=seed).learn_spontaneously(X, [0, 1, 2])
    assert adjusted_rand_score(Y, model.predict(X)) > 0.9


def test_a_loaded_model_answers_alike_and_learns_on(tmp_path):
    model = AlphaPerceptron(64, random_state=0).watch(X[Y.argsort()]).partial_fit(X, Y)
    model.save(tmp_path / "model")
    loaded = ut.load(tmp_path / "model")
    for each in (model, loaded):
        each.partial_fit(X, 2 - Y)
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.learn_from_reward(X, lambda *_: np.nan), "not a finite number"),
        (lambda model: model.learn_from_reward(X, lambda *_: None), "not a finite number"),
        (lambda model: model.partial_fit(X, Y, classes=[0, 1]), "y holds 2"),
        (lambda model: model.watch(X, memory=0), "memory"),
        (lambda model: model.watch(X).predict(X), "no responses yet"),
        (lambda model: model.learn_spontaneously(X[:1]), "rows that differ"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(AlphaPerceptron(16))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_checks():
    check_estimator(AlphaPerceptron(128), on_skip=None)


def test_pure_generalization_needs_watching_in_order():
    example = SimpleNamespace(**runpy.run_path(str(EXAMPLE)))
    stimuli = example.all_stimuli()
    taught, apart = stimuli[:, :, : example.TAUGHT], stimuli[:, :, example.APART :]
    assert not (taught.any(axis=(0, 1, 2)) & apart.any(axis=(0, 1, 2))).any()

    runs = np.array([example.experiment(seed) for seed in range(20, 24)])
    plain, shuffled, watched = runs[:, :, example.APART :].mean(axis=2).T
    assert (runs[:, :, : example.TAUGHT] == 1).all()
    assert abs(plain.mean() - 0.5) < 0.1
    assert abs(shuffled.mean() - 0.5) < 0.1
    assert watched.min() >= 0.9
    drawn = ElementTree.fromstring(example.picture(runs.mean(axis=0)).svg)
    assert len(drawn.findall("{*}polyline")) == 3
