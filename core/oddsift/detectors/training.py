"""The training loop of the autoencoders."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from oddsift.progress import Progress
from oddsift.torch_library import load_torch

if TYPE_CHECKING:
    from torch import Tensor

STAGE = "Training the autoencoder"
CHECK_INTERVAL = 20


@contextmanager
def _use_single_thread() -> Iterator[None]:
    """These networks are too small to gain from more, and on a busy machine waiting threads slow them manyfold."""
    load_torch()
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@_use_single_thread()
def train_network(
    initial_weights: list[np.ndarray],
    compute_loss: Callable[[list[Tensor], Tensor], Tensor],
    rows: np.ndarray,
    *,
    batch: int,
    learning_rate: Callable[[int], float],
    max_step_count: int,
    patience: int,
    seed: int,
    progress: Progress,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Minimise `compute_loss(weights, batch)` with Adam; return the best weights and the loss history.

    Training has converged when `patience` checks in a row improve the loss by less than 1%.
    """
    import torch

    rng = np.random.default_rng(seed)
    table = torch.from_numpy(rows.astype(np.float32))
    flat = torch.from_numpy(
        np.concatenate([part.ravel() for part in initial_weights]).astype(np.float32)
    ).requires_grad_()

    def unflatten_weights(source: Tensor) -> list[Tensor]:
        pieces = source.split([part.size for part in initial_weights])
        return [piece.view(part.shape) for piece, part in zip(pieces, initial_weights, strict=True)]

    def draw_batch(size: int) -> Tensor:
        if len(table) <= size:
            return table
        return table.index_select(0, torch.from_numpy(rng.choice(len(table), size, replace=False)))

    monitoring_batch, best, losses, stalled_check_count = (
        draw_batch(max(batch, 2048)),
        flat.detach().clone(),
        list[float](),
        0,
    )
    # Adam is spelled out because importing torch.optim takes longer than most trainings.
    first_moment, second_moment = torch.zeros_like(best), torch.zeros_like(best)
    for step in range(max_step_count + 1):
        if step % CHECK_INTERVAL == 0:
            loss, lowest = (
                float(compute_loss(unflatten_weights(flat.detach()), monitoring_batch)),
                min(losses, default=np.inf),
            )
            if loss < lowest:
                best = flat.detach().clone()
            stalled_check_count = 0 if loss < 0.99 * lowest else stalled_check_count + 1
            losses.append(loss)
            progress(STAGE, step / max_step_count, loss)
            if stalled_check_count >= patience:
                break
        progress(STAGE, step / max_step_count)
        (gradient,) = torch.autograd.grad(compute_loss(unflatten_weights(flat), draw_batch(batch)), flat)
        with torch.no_grad():
            first_moment.lerp_(gradient.nan_to_num_(), 0.1)
            second_moment.lerp_(gradient.square(), 0.001)
            size = (second_moment / (1 - 0.999 ** (step + 1))).sqrt_().add_(1e-8)
            flat.addcdiv_(first_moment, size, value=-learning_rate(step) / (1 - 0.9 ** (step + 1)))
    return [part.numpy().copy() for part in unflatten_weights(best)], np.array(losses)


def apply_network(
    network: Callable[[list[Tensor], Tensor], Tensor],
    weights: list[np.ndarray],
    rows: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """The network's output for every row, in double precision and a block at a time."""
    load_torch()
    import torch

    tensors = [torch.tensor(part, dtype=torch.float64) for part in weights]
    size, outputs = max(1, 500_000 // max(rows.shape[1], 32)), []
    for start in range(0, len(rows), size):
        progress("Scoring", start / len(rows))
        outputs.append(network(tensors, torch.tensor(rows[start : start + size], dtype=torch.float64)).numpy())
    return np.concatenate(outputs)
