import subprocess
import sys

import pytest
from PIL import Image

from fewshot_gui import Project
from fewshot_gui.backbones import Trained, load_model, save_model, shipped_models
from fewshot_gui.backbones.trunk_spec import TrunkSpec
from fewshot_gui.backbones.trunks import TRUNKS
from fewshot_gui.errors import FewshotError


def test_shipped_models_load_by_name_and_state_their_licence():
    models = shipped_models()
    assert [model.name for model in models[:3]] == ["default", "fast", "best"]
    assert all(model == load_model(model.name) and model.summary and model.card.licence for model in models)
    assert len({model.embedding_key for model in models}) == len(models)


@pytest.mark.parametrize(
    "name", ["nonsense", "", "resnet18.no_such_tag", "hf-hub:timm/resnet18.a1_in1k", "local-dir:.", "x" * 999]
)
def test_an_unknown_model_gets_one_line_with_the_choices(name):
    with pytest.raises(FewshotError, match=r"^Unknown model .*default, fast, best.*$"):
        load_model(name)


def test_a_timm_model_is_pinned_to_its_weights():
    model = load_model("resnet18")
    assert (model.card.trunk, model.parts, model.head("prototypical")) == ("resnet18.a1_in1k", (512,), None)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format": 2, "trunk": None}, "newer version"),
        ({"format": "1"}, '"format"'),
        ({"trunk": "os.system"}, "the trunk 'os.system'"),
        ({"trunk": "hf-hub:someone/something"}, "the trunk"),
        ({"trunk": "resnet18"}, 'no "features"'),
        ({"features": ["__import__('os')"]}, "the feature"),
        ({"features": ["class:13"]}, "1 to 12"),
        ({"features": []}, "1 to 12"),
        ({"size": 100}, "multiple of 14"),
        ({"trunk": "conv4", "size": 28}, "needs its model.safetensors"),
        ({"trunk": "pixels", "size": 500}, "16 to 128"),
        ({"size": 14_000}, '"size"'),
    ],
)
def test_a_faulty_card_is_refused(make_model, fields, message):
    with pytest.raises(FewshotError, match=f"card.json: .*{message}"):
        make_model(**fields)


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\xfe\xfd", b"[" * 100_000], ids=len)
def test_a_card_that_is_not_a_json_object_is_refused(tmp_path, content):
    (tmp_path / "card.json").write_bytes(content)
    with pytest.raises(FewshotError, match="not a model card"):
        load_model(tmp_path)


def test_the_key_follows_what_changes_the_numbers_and_nothing_else(make_model, model):
    own = make_model()
    (own.folder / "model.safetensors").write_bytes(b"other weights")
    different = [
        model,
        own,
        make_model(size=70),
        make_model(features=["mean:2", "class:2"]),
        make_model(trunk="facebook/dinov2-base"),
        model.adapted(b"one"),
        model.adapted(b"two"),
    ]
    assert len({each.embedding_key for each in different}) == len(different)
    assert make_model(summary="Reworded").embedding_key == model.embedding_key


def test_saving_a_head_keeps_the_embeddings_and_the_other_heads(model, tmp_path):
    first = save_model(tmp_path, Trained(model, "matching", b"one"), "beetles", "train --method matching ...")
    fingerprint = first.fingerprint
    second = save_model(
        tmp_path, Trained(first, "prototypical", b"two"), "beetles", "train --method prototypical ..."
    )

    assert second.head("matching").read_bytes() == b"one"
    assert second.head("../card") is None
    assert second.card.commands == ("train --method matching ...", "train --method prototypical ...")
    assert second.embedding_key == model.embedding_key
    assert len({model.fingerprint, fingerprint, second.fingerprint}) == 3


def test_a_copied_trunk_keeps_its_credit(tmp_path):
    base = load_model("omniglot-proto")
    saved = save_model(tmp_path, Trained(base, "imp", b"head"), "beetles", "train")
    assert saved.card.training_data == f"{base.card.training_data}; beetles"
    assert saved.embedding_key == base.embedding_key


def test_a_new_trunk_is_one_record_and_one_line_in_the_table(make_model, tmp_path, request):
    def build(weights, size):
        from torch import nn

        return nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten())

    quadrants = TrunkSpec("quadrants", build, lambda size: 12, (0.5,) * 3, (0.5,) * 3, range(2, 65, 2), 8)
    TRUNKS.append(quadrants)
    request.addfinalizer(TRUNKS.pop)

    with pytest.raises(FewshotError, match="multiple of 2 from 2 to 64"):
        make_model(trunk="quadrants", size=7, features=[])
    model = make_model(trunk="quadrants", size=8, features=[])
    assert load_model("quadrants").embedding_key == model.embedding_key
    (folder := tmp_path / "images").mkdir()
    for shade in range(200, 250, 10):
        Image.new("RGB", (9, 9), (shade, 0, 0)).save(folder / f"red{shade}.png")
        Image.new("RGB", (9, 9), (0, 0, shade)).save(folder / f"blue{shade}.png")
    with Project.create(tmp_path / "p.fewshot", folder, model="quadrants") as project:
        project.embed()
        project.label_many({"red": ["red220.png"], "blue": ["blue220.png"]})
        assert all(each.path.startswith(each.nearest) for each in project.predictions())


def test_the_trunk_sees_the_edges_of_a_wide_image(model):
    image = Image.new("RGB", (1000, 100))
    image.paste("red", (0, 0, 50, 100))
    assert model.pixels(image)[:, 0, 0].min() > 200


def test_reading_on_the_cpu_loads_no_torch_and_opens_no_connection(model, files, tmp_path, monkeypatch):
    model.fetch_weights(print)
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path))
    monkeypatch.setenv("FEWSHOT_DEVICE", "cpu")
    script = """
import pathlib, sys
seen = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and seen.append(event))
from fewshot_gui import Project
from fewshot_gui.backbones import embed_files, load_model
embed_files(load_model(sys.argv[1]), [pathlib.Path(sys.argv[2])])
print(seen, [name for name in ("torch", "timm") if name in sys.modules])
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, model.name, files[0]], text=True) == "[] []\n"
    )
