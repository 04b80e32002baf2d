"""How many more bytes a device can hold."""

import psutil
import torch


def free_memory(device: str) -> int:
    if device == "cpu":
        return int(psutil.virtual_memory().available)
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info(device)[0]
