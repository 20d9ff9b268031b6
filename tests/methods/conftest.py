import pytest
import torch

from fewshot_gui.backbones import embed_files, load_model


@pytest.fixture(scope="session")
def beetles(demo):
    """The demo's embeddings, eight of each kind in turn, and their classes."""
    folder, kinds = demo
    files = [folder / path for paths in kinds.values() for path in paths[:8]]
    embeddings = torch.from_numpy(embed_files(load_model("default"), files))
    return embeddings, torch.arange(len(kinds)).repeat_interleave(8)
