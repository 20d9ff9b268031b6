from fewshot_gui.backbones import load_model
from fewshot_gui.cli import main


def test_each_line_is_a_name_that_loads_and_its_summary(capsys):
    assert main(["models"]) == 0
    listed = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    names = "default", "fast", "best", "siglip", "dinov2", "omniglot-proto", "omniglot-matching", "pixels"
    assert listed == {name: load_model(name).summary for name in names}
