"""A stand-in for a GPU, which computes on the CPU and refuses what a GPU would: tensors of two devices."""

import torch
from torch import Tensor
from torch._C import _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU = "cpu:0"

_MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "type_as", "expand_as", "view_as"}


def unwrapped(tensor):
    """Return the plain tensor inside one that `vmap` or `grad` has wrapped."""
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    return tensor


def is_on_gpu(tensor):
    return unwrapped(tensor).__dict__.get("is_on_gpu", False)


class StandInGpu(TorchFunctionMode):
    """Marks the tensors that were sent to `GPU` or computed from such tensors, on this thread."""

    def __init__(self):
        super().__init__()
        self.operations = 0  # on the GPU

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        arguments = tree_leaves([args, kwargs])
        tensors = [value for value in arguments if isinstance(value, Tensor)]
        devices = [str(value) for value in arguments if isinstance(value, torch.device | str)]
        from_gpu = any(map(is_on_gpu, tensors))
        if from_gpu:
            if getattr(function, "__self__", None) is Tensor.device:
                return torch.device(GPU)
            self._check(name, tensors)
        result = function(*args, **kwargs)
        if function == Tensor.data.__set__:  # a module moves its parameters
            args[0].is_on_gpu = is_on_gpu(args[1])
        if name in ("to", "cpu"):
            result = result.view_as(result)  # a copy is another object
        to_cpu = name == "cpu" or ("cpu" in devices and not isinstance(result, tuple))
        for value in tree_leaves(result):
            if isinstance(value, Tensor) and not any(value is tensor for tensor in tensors):
                unwrapped(value).is_on_gpu = GPU in devices or (from_gpu and not to_cpu)
        return result

    def _check(self, name, tensors):
        self.operations += 1
        assert name not in ("numpy", "__array__"), "NumPy cannot read a GPU's tensor"
        if name == "__getitem__":
            assert is_on_gpu(tensors[0]), "a tensor on the CPU has indices on the GPU"
        elif name not in _MAY_MIX:
            assert all(is_on_gpu(tensor) or tensor.dim() == 0 for tensor in tensors), f"{name} mixes devices"
