"""The small torch networks that sit on the encoder.

Each takes the token vectors of a batch as one matrix, and sequences as lists of its row numbers.
A sequence's result does not depend on the others in its batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .runtime import has_fast_bf16
from .windows import batches_by_length


class Dropout(nn.Module):
    """Dropout whose mask costs one uniform draw, which on a CPU is several times cheaper than torch's."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        shape = (x.shape[0], 1, x.shape[2]) if x.dim() == 3 else x.shape  # padded: one mask for a whole sequence
        return x * (torch.rand(shape, device=x.device) >= self.rate).div(1 - self.rate)


class Reader(nn.Module):
    """Scales each of the encoder's dimensions, a few of which are huge, and projects to the head's width."""

    mean: Tensor
    variance: Tensor
    seen: Tensor

    def __init__(self, n_inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(n_inputs))
        self.register_buffer("variance", torch.zeros(n_inputs))
        self.register_buffer("seen", torch.zeros(()))
        self.layers = nn.Sequential(Dropout(dropout), nn.Linear(n_inputs, width), nn.GELU())

    def forward(self, vectors: Tensor) -> Tensor:
        if self.training and self.seen < 50_000:
            with torch.no_grad():
                self.seen += len(vectors)
                share = len(vectors) / self.seen
                self.mean += share * (vectors.mean(0) - self.mean)
                self.variance += share * ((vectors - self.mean).square().mean(0) - self.variance)
        return self.layers((vectors - self.mean) * (self.variance + 1e-3).rsqrt())


class BiLSTM(nn.Module):
    """A residual BiLSTM over concatenated sequences. Unlike packed sequences, it takes the CPU's fast path."""

    def __init__(self, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.forwards = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(depth))
        self.backwards = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(depth))
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, lengths: Sequence[int]) -> Tensor:
        positions = torch.arange(len(x), device=x.device).split(list(lengths))
        for lstm in (*self.forwards, *self.backwards):
            lstm.flatten_parameters()  # for cuDNN: Thinc's optimizer scatters them
        outputs, order = [], []
        rough = self.training and x.is_cpu and has_fast_bf16(x.device)  # dropout is far noisier
        # A training batch is small and its lengths vary, so in one group most of it would be padding.
        for batch in batches_by_length(lengths, budget=1024 if self.training else 4096, waste=0.3):
            rows = pad_sequence([positions[i] for i in batch], batch_first=True, padding_value=-1)
            real = rows >= 0
            steps = torch.arange(rows.shape[1], device=x.device)
            mirror = torch.where(real, real.sum(1, keepdim=True) - 1 - steps, steps)
            mirror = (mirror + rows.shape[1] * torch.arange(len(rows), device=x.device)[:, None]).flatten()
            states = x.index_select(0, rows.clamp(min=0).flatten()).unflatten(0, rows.shape)
            for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
                inputs = self.dropout(states)
                with torch.autocast("cpu", torch.bfloat16, rough):
                    both = [forwards(inputs)[0], _reorder(backwards(_reorder(inputs, mirror))[0], mirror)]
                states = states * 0.5 + torch.cat(both, -1)
            outputs.append(self.dropout(states).flatten(0, 1).index_select(0, real.flatten().nonzero()[:, 0]))
            order.append(rows[real])
        return torch.cat(outputs).index_select(0, torch.cat(order).argsort())


def _reorder(padded: Tensor, order: Tensor) -> Tensor:
    return padded.flatten(0, 1).index_select(0, order).view_as(padded)


def gather(vectors: Tensor, sequences: Sequence[Sequence[int]]) -> tuple[Tensor, list[int]]:
    rows = torch.from_numpy(numpy.fromiter(chain.from_iterable(sequences), "int64")).to(vectors.device)
    return vectors.index_select(0, rows), [len(sequence) for sequence in sequences]


class Tagger(nn.Module):
    """Scores for each token of each sentence."""

    def __init__(self, n_inputs: int, n_outputs: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.reader = Reader(n_inputs, width, dropout)
        self.context = BiLSTM(width, depth, dropout)
        self.output = nn.Linear(width, n_outputs)

    def forward(self, vectors: Tensor, sentences: Sequence[Sequence[int]]) -> tuple[Tensor, ...]:
        tokens, lengths = gather(vectors, sentences)
        return (self.output(self.context(self.reader(tokens), lengths)),)


class Classifier(nn.Module):
    """Scores for each sentence, from the mean and the maximum of its tokens' states."""

    def __init__(self, n_inputs: int, n_outputs: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.reader = Reader(n_inputs, width, dropout)
        self.context = BiLSTM(width, depth, dropout)
        self.output = nn.Linear(2 * width, n_outputs)

    def forward(self, vectors: Tensor, sentences: Sequence[Sequence[int]]) -> tuple[Tensor, ...]:
        tokens, lengths = gather(vectors, sentences)
        states = self.context(self.reader(tokens), lengths).split(lengths)
        return (self.output(torch.stack([torch.cat([s.mean(0), s.max(0).values]) for s in states])),)


@dataclass
class Predicate:
    """A predicate whose arguments are to be scored."""

    context: Sequence[int]  # the rows of the tokens around it
    position: int  # its place among them
    roleset: int  # 0 if the roleset is new
    generic: bool  # whether the roleset is a `.90`, all of which share their roles


class RoleLabeller(nn.Module):
    """Predicate and roleset scores for each token, and role scores for each token around each predicate."""

    REACH = 12  # distances from the predicate beyond this look alike

    def __init__(self, n_inputs: int, n_outputs: int, n_rolesets: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.reader = Reader(n_inputs, width, dropout)
        self.sentence = BiLSTM(width, 1, dropout)
        self.verbs = nn.Linear(width, 1 + n_rolesets)
        self.verbs.bias.data[0] = -2.5  # few tokens are predicates
        self.predicate = nn.Linear(width, width)
        self.distance = nn.Embedding(2 * self.REACH + 1, width)
        self.roleset = nn.Embedding(1 + n_rolesets, width, padding_idx=0)
        self.generic = nn.Embedding(2, width)
        for table, scale in ((self.distance, 0.3), (self.roleset, 0.0), (self.generic, 0.1)):
            table.weight.data.mul_(scale)
        self.context = BiLSTM(width, depth, dropout)
        self.cue = nn.Linear(width, width)
        self.roles = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, n_outputs))

    def forward(
        self,
        vectors: Tensor,
        sentences: Sequence[Sequence[int]],
        predicates: Sequence[Predicate] | Callable[[NDArray], Sequence[Predicate]],
    ) -> tuple[Tensor, ...]:
        """Predicates refer to the rows of the sentences' concatenation. A function picks them from the verb scores."""
        tokens, lengths = gather(vectors, sentences)
        states = self.sentence(self.reader(tokens), lengths)
        verb_scores = self.verbs(states)
        if callable(predicates):
            predicates = predicates(verb_scores.cpu().numpy())
        if not predicates:
            return (verb_scores,)
        device = vectors.device
        around, lengths = gather(states, [p.context for p in predicates])
        rolesets = torch.tensor([p.roleset for p in predicates], device=device)
        if self.training:  # so that it also learns to label verbs that it has never seen
            rolesets = rolesets * (torch.rand(len(rolesets), device=device) > 0.2)
        verbs = self.predicate(gather(states, [[p.context[p.position] for p in predicates]])[0])
        verbs = (
            verbs
            + self.roleset(rolesets)
            + self.generic(torch.tensor([int(p.generic) for p in predicates], device=device))
        )
        repeats = torch.tensor(lengths, device=device)
        centres = repeats.cumsum(0) - repeats + torch.tensor([p.position for p in predicates], device=device)
        distances = torch.arange(len(around), device=device) - centres.repeat_interleave(repeats)
        distances = self.distance(distances.clamp(-self.REACH, self.REACH) + self.REACH)
        roles = self.context(around + distances + verbs.repeat_interleave(repeats, 0), lengths)
        return verb_scores, self.roles(roles + self.cue(verbs).repeat_interleave(repeats, 0))
