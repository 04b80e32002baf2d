"""One agent's actor as a program that runs without gpu_pz."""

from typing import Any

import torch
from torch import Tensor, nn

from gpu_pz._extras import needs_extra
from gpu_pz._files import PathLike, user_path, write_atomically
from gpu_pz.options import one_of
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.network import History


class _Greedy(nn.Module):
    """`names` says which of an observation, a mask and a memory it takes."""

    def __init__(self, actor: Actor, names: list[str]) -> None:
        super().__init__()
        self.actor, self._names = actor, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        named = {name: own[None] for name, own in zip(self._names, inputs, strict=True)}
        head, memory = self.actor.head, named.get("memory")
        observations = self.actor.one_hot(named["observation"].unsqueeze(-1).flatten(2))
        history = None if memory is None else History(memory)
        given = self.actor(observations, named.get("action_mask"), history=history)
        action = head.within_bounds(head.sample(given, torch.zeros_like(given.rows)))
        results = action.reshape(-1, *self.actor.layout["actions"]["shape"]), given.rows[0]
        return results if memory is None else (*results, given.features[0])


def export(
    actor: Actor, shape: tuple[int, ...], masked: bool, path: PathLike | None
) -> torch.export.ExportedProgram:
    suffix = None if path is None else user_path(path).suffix.lower()
    if suffix is not None:
        one_of("ending of the file:", suffix, (".pt2", ".onnx"))
    actor = actor.of_runs([0]).cpu().eval()
    inputs = {"observation": torch.zeros(2, *shape, dtype=torch.float32)}
    if masked:
        if "sizes" not in actor.layout["actions"]:
            raise ValueError("Continuous actions have no mask")
        inputs["action_mask"] = torch.ones(2, actor.head.outputs, dtype=torch.bool)
    if (memory := actor.blank_memory(2)) is not None:
        inputs["memory"] = memory
    batch = {0: torch.export.Dim("batch")}
    module, examples = _Greedy(actor, list(inputs)).eval(), tuple(inputs.values())
    program = torch.export.export(module, examples, dynamic_shapes=((batch,) * len(inputs),))
    if path is not None and suffix == ".pt2":
        write_atomically(path, lambda file: torch.export.save(program, file))
    elif path is not None:
        model = _as_onnx(program, list(inputs))
        write_atomically(path, lambda file: file.write(model.SerializeToString()))
    return program


def _as_onnx(program: torch.export.ExportedProgram, inputs: list[str]) -> Any:
    with needs_extra("onnx", "Exporting to ONNX"):
        import onnxscript  # noqa: F401 (torch imports it later, and names no extra)
    outputs = ["action", "scores", *(["next_memory"] if "memory" in inputs else [])]
    converted = torch.onnx.export(program, input_names=inputs, output_names=outputs, verbose=False)
    assert converted is not None
    return converted.model_proto
