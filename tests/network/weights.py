"""Networks with random weights."""

import json


def save(folder, name, seed=0):
    """Write a folder of random weights, laid out as the hub's are."""
    import timm
    import torch
    from safetensors.torch import save_file

    folder.mkdir(exist_ok=True)
    torch.manual_seed(seed)
    module = timm.create_model(name)
    save_file(module.state_dict(), folder / "model.safetensors")
    config = {"architecture": name, "pretrained_cfg": module.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    return folder
