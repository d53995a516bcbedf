import zipfile
from pathlib import Path

import numpy as np
import pytest

from lithier import LithierError, RelaxedHierarchyClassifier, TextClassifier
from lithier.compiled.sparse import as_csr_arrays, as_matrix
from lithier.formats.table import Layout
from lithier.model import array_file
from lithier.model.model import Model
from lithier.text.blocks import Extractor
from lithier.text.features import FeatureSettings, fit_features
from lithier.text.inputs import Inputs
from lithier.text.weighting import Weighting

STORED = Path(__file__).parents[1] / "stored"


class Waves(Extractor):
    """A dense block, as an embedding is."""

    column, length = 0, 0.5

    def __len__(self):
        return 384

    def extract(self, inputs):
        return as_csr_arrays(np.sin(np.outer(list(map(len, inputs.columns[0])), np.arange(1, 385))))


def test_the_search_of_several_columns_and_a_dense_block_is_that_of_the_training_matrix():
    y = np.arange(3000) % 30
    texts = [f"topic{label % 5} filler{i % 11}" + "x" * (label % 2) for i, label in enumerate(y)]
    inputs = Inputs(
        [texts, [f"note{label % 3}" for label in y], [str(i % 7) for i in range(3000)]], n_text_columns=2
    )
    space, rows = fit_features(
        [*FeatureSettings().count(inputs, 2), (Waves(), Waves().extract(inputs))], Weighting("lib_lif"), 2
    )
    matrix = as_matrix(rows)
    model = RelaxedHierarchyClassifier(leaf_size=8).fit(matrix, y)
    found = Model(
        space, model.graph_, model.weights_, model.classes_, {"beam": model.beam}, Layout()
    ).predict(inputs, 3, 2)
    assert (found.routes.classes[:, 0] == y).mean() > 0.99 and found.has_word.all()
    expected = model.route(matrix, 3)
    assert np.array_equal(found.routes.classes[:, 0], expected.classes[:, 0])
    assert np.allclose(found.routes.scores, expected.scores, atol=1e-5)  # a row is summed in another order


def test_a_model_keeps_the_tokeniser_that_it_was_trained_with(tmp_path):
    TextClassifier().fit(["C job", "C++ job", "C# job"], ["c", "cpp", "sharp"]).save(tmp_path / "new")
    assert TextClassifier.load(tmp_path / "new").predict(["c#", "c++", "c"]).tolist() == ["sharp", "cpp", "c"]
    TextClassifier.load(STORED / "model_v1.lithier").save(tmp_path / "old")
    words = TextClassifier.load(tmp_path / "old").model_.space.blocks[0].extractor
    assert words.ngrams.tokeniser == 1


def test_any_zip_tool_reads_the_arrays(tmp_path):
    arrays = {name: np.arange(len(name), dtype=np.uint64) for name in ("a", "bbb", "c" * 37)}
    array_file.write_array_file(tmp_path / "m", {}, arrays)
    with array_file.open_array_file(tmp_path / "m") as (_, stored), np.load(tmp_path / "m") as by_numpy:
        for name, array in arrays.items():
            assert stored[name].tolist() == by_numpy[name].tolist() == array.tolist()
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert archive.testzip() is None


def test_a_flipped_bit_that_shortens_an_array_is_damage(tmp_path):
    array_file.write_array_file(tmp_path / "m", {}, {"a": np.zeros(100_000, np.float64)})
    (tmp_path / "m").write_bytes((tmp_path / "m").read_bytes().replace(b"(100000,)", b"(000000,)"))
    with pytest.raises(LithierError, match="damaged"), array_file.open_array_file(tmp_path / "m"):
        pass


def test_an_array_whose_header_is_not_python_is_damage(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("model.json", '{"format": "lithier model", "format_version": 2}')
        archive.writestr("a.npy", b"\x93NUMPY\x01\x00\x04\x00{(( ")
    with pytest.raises(LithierError, match="damaged"):
        TextClassifier.load(tmp_path / "m")
