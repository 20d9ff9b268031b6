import numpy as np
import pytest

from fewshot_gui.backbones.patches import PatchTrunk


@pytest.mark.parametrize(("rows", "columns"), [(2, 26), (27, 3), (45, 50)])
def test_every_token_comes_from_its_own_patch_whatever_the_windows(rows, columns):
    trunk = object.__new__(PatchTrunk)
    trunk.width = 3
    trunk._runtime = lambda windows: windows[:, ::14, ::14].reshape(len(windows), -1)
    colours = np.random.default_rng(0).integers(256, size=(rows, columns, 3), dtype=np.uint8)
    np.testing.assert_array_equal(trunk(colours.repeat(14, 0).repeat(14, 1)), colours)
