"""The device, the number format and the memory that a model gets."""

import gc

import psutil
import torch

from scaffoldlang.core.errors import InputError


def choose_device(name: str) -> torch.device:
    if name in ("auto", "gpu"):
        found = torch.accelerator.current_accelerator(check_available=True)
        if found is None and name == "gpu":
            raise InputError("`device` is gpu, but torch finds none")
        return found or torch.device("cpu")
    try:
        device = torch.device(f"cuda:{name}" if name.isdecimal() else name)
        torch.zeros(1, device=device).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"device `{name}` cannot be used: {first_line(error)}") from None
    return device


def choose_dtype(name: str, device: torch.device, stored: torch.dtype | None) -> torch.dtype:
    """Half precision only where the hardware computes in it: emulated, it is slower than float32."""
    if name != "auto":
        chosen: torch.dtype = getattr(torch, name)
        return chosen
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    old_gpu = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.float16 if old_gpu or stored == torch.float16 else torch.bfloat16


def free_memory(device: torch.device) -> int:
    """In bytes. Apple's GPU shares the main memory."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return int(psutil.virtual_memory().available)


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    # MPS and the CPU have no class for it.
    words = ("out of memory", "can't allocate memory", "not enough memory", "Invalid buffer size")
    return isinstance(error, RuntimeError) and any(word in str(error) for word in words)


def release_memory(device: torch.device) -> None:
    gc.collect()
    if device.type != "cpu":
        torch.get_device_module(device).empty_cache()


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
