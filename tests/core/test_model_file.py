import hashlib
import json
import pickle
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
import safetensors.numpy
from sklearn.exceptions import NotFittedError

import untaught as ut
from untaught.core import model_file, model_values
from untaught.core.estimator import Estimator
from untaught.core.model_file import require


class Toy(Estimator):
    def __init__(self, option=None):
        self.option = option

    def fit(self, X=None):
        self.index_ = np.array([0, 2, 1])
        return self

    def _check_loaded(self):
        require(self.index_.max() < 3, "the index")


class Pair(NamedTuple):
    left: object
    right: object


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    fill: float


@pytest.fixture(autouse=True)
def kinds(monkeypatch):
    for name in ("Toy", "Pair", "Column"):
        monkeypatch.setitem(model_values.KINDS, name, __name__)


@pytest.fixture
def path(tmp_path):
    Toy().fit().save(tmp_path / "model.untaught")
    return tmp_path / "model.untaught"


GRID = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.mark.parametrize(
    "values",
    [
        [None, True, 2**80, 0.1, -0.0, "é\ud800\x00", float("inf"), float("nan"), "0" * 64],
        [{"kind": "Toy", 1: (2, [3]), (4, 5): {"array": "x"}}],
        [np.float32(0.1), np.float64("nan"), np.int64(3), np.bool_(True), np.str_("a")],
        [Pair(Column("a", float("-inf")), ()), Toy(option=3).fit()],
    ],
)
def test_values_come_back_with_their_types(path, values):
    for item in values:
        Toy(item).fit().save(path)
        assert repr(ut.load(path).option) == repr(item)


@pytest.mark.parametrize(
    "array",
    [
        GRID,
        GRID.T,
        GRID[::-1, ::2],
        GRID.astype(">f8"),
        GRID > 3,
        np.empty((0, 4), np.int32),
        np.array(7, np.uint8),
        np.array([["a", "größe"]]),
        np.array(["a", None], dtype=object),
    ],
)
def test_arrays_of_any_layout_come_back(path, array):
    Toy(array).fit().save(path)
    loaded = ut.load(path.parent).option
    np.testing.assert_array_equal(loaded, array)
    assert (loaded.shape, loaded.dtype.name) == (array.shape, array.dtype.name)
    assert loaded.flags.writeable and loaded.flags.aligned and loaded.flags.c_contiguous


def test_random_state_continues(path):
    random = np.random.RandomState(5)
    random.normal()
    Toy(random).fit().save(path)
    assert ut.load(path).option.normal(size=3).tolist() == random.normal(size=3).tolist()


def test_same_model_gives_same_bytes(path):
    ut.load(path).save(path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()


def test_what_cannot_be_saved_is_named_and_the_old_file_stays(path):
    before = path.read_bytes()
    with pytest.raises(ut.InputError, match=r"Toy\.option.*function"):
        Toy(lambda: 0).fit().save(path)
    with pytest.raises(NotFittedError):
        Toy().save(path)
    assert path.read_bytes() == before


def test_every_truncation_and_every_altered_byte_is_noticed(path):
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(ut.InputError, match=r"model\.untaught"):
                ut.load(path)


@pytest.mark.parametrize(
    "data", [b"a,b\n1,2\n", pickle.dumps([1, 2, 3]), safetensors.numpy.save({"a": GRID})]
)
def test_foreign_files(path, data):
    path.write_bytes(data)
    with pytest.raises(ut.InputError, match="not an untaught model"):
        ut.load(path)


def test_missing_file(tmp_path):
    with pytest.raises(ut.InputError, match="No such file"):
        ut.load(tmp_path / "absent")


def test_newer_format(path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(model_file, "FORMAT_VERSION", 2)
        Toy().fit().save(path)
    with pytest.raises(ut.InputError, match=r"format 2.*Upgrade"):
        ut.load(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kind": "Popen"}, "no model of kind 'Popen'"),
        ({"parameters": {"other": 1}}, "other"),
        ({"state": {"fit": 1}}, "no fitted attribute"),
        ({"state": {"__class__": 1}}, "no fitted attribute"),
        ({"state": {}}, "index_"),
        ({"state": {"index_": {"array": "grid"}}}, "the index"),
        ({"state": {"index_": {"pickle": ""}}}, "unknown type"),
    ],
)
def test_wrong_contents_under_a_right_checksum(path, change, cause):
    model = {"kind": "Toy", "parameters": {}, "state": {}} | change
    manifest = json.dumps({"sha256": "0" * 64, "format": 1, "model": model})
    blank = safetensors.numpy.save({"grid": GRID}, {"untaught": manifest})
    path.write_bytes(blank.replace(b"0" * 64, hashlib.sha256(blank).hexdigest().encode()))
    with pytest.raises(ut.InputError, match=cause):
        ut.load(path)
