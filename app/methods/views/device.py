"""Where networks run and where their weights come from. Importing this does not load torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from app.errors import Unavailable

if TYPE_CHECKING:
    import torch
    from numpy.typing import NDArray


@dataclass
class Options:
    device: Literal["auto", "cpu", "cuda"] = "auto"
    weights_dir: Path | None = None


# Networks are loaded once per process, so these are set once too, at its start.
options = Options()


def chosen() -> "tuple[torch.device, torch.dtype]":
    """The device, and the narrowest float that it computes quickly."""
    import torch

    if options.device != "cpu" and torch.cuda.is_available():
        return torch.device("cuda"), torch.float16
    if options.device == "cuda":
        raise Unavailable("device_missing", "RHYME_DEVICE is cuda, but torch finds no CUDA device.")
    native = torch.cpu._is_avx512_bf16_supported()
    return torch.device("cpu"), torch.bfloat16 if native else torch.float32


def on_device(array: "NDArray[Any]") -> "torch.Tensor":
    import torch

    return torch.from_numpy(array).to(chosen()[0])
