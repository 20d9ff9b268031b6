import pytest
from safetensors.numpy import load_file

from fewshot_gui import Project
from fewshot_gui.prediction.prepared_folder import PreparedFolder
from tests.project.plain import start


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """A function that opens a project and returns its distances, and the file of its prepared folder."""
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("fewshot_gui.prediction.prepared_folder._WORTH_STORING", 10)
    with start(tmp_path, 12) as project:
        project.embed()
        project.label_many({"a": "0.bmp", "b": "1.bmp"})

    def distances():
        with Project.open(tmp_path / "p.fewshot") as project:
            return [each for prediction in project.predictions() for each in prediction.distances.values()]

    return distances, distances(), next(tmp_path.rglob("space-*.safetensors"))


def test_a_large_folder_is_prepared_once(cached, monkeypatch):
    distances, expected, _ = cached
    monkeypatch.delattr(PreparedFolder, "prepare")
    assert distances() == pytest.approx(expected, abs=1e-5)


def test_a_very_large_folder_is_kept_in_half_the_space_with_the_same_distances(cached, monkeypatch):
    distances, expected, file = cached
    monkeypatch.setattr("fewshot_gui.prediction.prepared_folder._WORTH_HALVING", 10)
    file.unlink()
    assert distances() == pytest.approx(expected, abs=2e-3)
    assert load_file(file)["points"].itemsize == 2
    assert distances() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("damage", ["a flipped bit", "zeroed numbers", "cut short", "no checksum"])
def test_a_damaged_prepared_folder_is_prepared_again(cached, damage, monkeypatch):
    distances, expected, file = cached
    data = bytearray(intact := file.read_bytes())
    middle = len(data) // 2
    if damage == "a flipped bit":
        data[middle] ^= 1
    elif damage == "cut short":
        del data[middle:]
    else:
        data[middle : middle + len(data) // 4] = bytes(len(data) // 4)
    file.write_bytes(data)
    if damage == "no checksum":
        file.with_suffix(".checksum").unlink()
    assert distances() == pytest.approx(expected, abs=1e-5)
    assert file.read_bytes() == intact
    monkeypatch.delattr(PreparedFolder, "prepare")
    assert distances() == pytest.approx(expected, abs=1e-5)
