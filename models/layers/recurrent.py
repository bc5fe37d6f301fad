"""Recurrences over [B, T, D] timelines. Padding follows an example's last step, so it changes no earlier state."""

import torch
from torch import Tensor, nn

from bench.learn.neural import Batch


class Ran(nn.Module):
    """The recurrent additive network (Lee, Levy and Zettlemoyer, 2017): [B, T, D] -> states [B, T, H]."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.content = nn.Linear(inputs, hidden)
        self.gates_from_input = nn.Linear(inputs, 2 * hidden)
        self.gates_from_state = nn.Linear(hidden, 2 * hidden, bias=False)
        nn.init.constant_(self.gates_from_input.bias[hidden:], 1.0)  # It starts by remembering.

    def forward(self, x: Tensor) -> Tensor:
        contents, gates = self.content(x).float(), self.gates_from_input(x).float()
        c = h = torch.zeros_like(contents[:, 0])
        states = []
        for content, gate in zip(contents.unbind(1), gates.unbind(1), strict=True):
            i, f = torch.sigmoid(gate + self.gates_from_state(h)).chunk(2, -1)
            c = torch.addcmul(i * content, f, c)
            h = torch.tanh(c)
            states.append(h)
        return torch.stack(states, 1)


class Recurrence(nn.Module):
    """A one-layer `gru` or `lstm`: [B, T, D] -> states [B, T, H]."""

    def __init__(self, kind: str, inputs: int, hidden: int) -> None:
        super().__init__()
        self.cell = {"gru": nn.GRU, "lstm": nn.LSTM}[kind](inputs, hidden, batch_first=True)
        # It starts by remembering: the second gate is a GRU's update gate and an LSTM's forget gate.
        nn.init.constant_(self.cell.get_parameter("bias_ih_l0")[hidden : 2 * hidden], 1.0)

    def forward(self, x: Tensor, state: Tensor | None = None) -> Tensor:
        """A GRU may go on from a `state` [B, H]."""
        states: Tensor = self.cell(x, None if state is None else state[None].contiguous())[0]
        return states


class Bidirectional(nn.Module):
    """[B, T, D] -> forward and backward states, each [B, T, H]. The backward pass starts at an example's last step."""

    def __init__(self, kind: str, inputs: int, hidden: int) -> None:
        super().__init__()
        self.onward, self.backward = Recurrence(kind, inputs, hidden), Recurrence(kind, inputs, hidden)

    def forward(self, x: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.onward(x), batch.reverse(self.backward(batch.reverse(x)))
