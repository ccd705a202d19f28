from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def torch_threads(monkeypatch):
    """List the threads that each run of a ResNet has, where the user's own setting is 4."""
    import timm
    import torch

    counts = []
    usual = timm.models.ResNet.forward_head

    def counting(*args, **options):
        counts.append(torch.get_num_threads())
        return usual(*args, **options)

    monkeypatch.setattr(timm.models.ResNet, "forward_head", counting)
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield counts
    with ThreadPoolExecutor() as new:
        left = torch.get_num_threads(), new.submit(torch.get_num_threads).result()
    torch.set_num_threads(before)
    assert left == (4, 4)
