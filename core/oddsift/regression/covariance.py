"""Solves the equations of the mixed model, for V = I + sum_k theta_k K_k.

Rows are partitioned into blocks, such as subjects. A *local* term has no covariance between blocks, so the local terms
make up a block-diagonal V0. Each other term is *global*, and adds columns to a matrix G, so that V = V0 + G G'. The
intercept is a column of G with a flat prior. By Woodbury's identity, the REML projection is

    P = inv(V0) - H H',     H = inv(V0) G inv(L)',     L L' = G' inv(V0) G + prior precision.

One block of all rows gives the kernel form of a Gaussian process, and blocks of one row give ridge regression. The
cheapest partition is taken; the solution is the same for all.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from oddsift.regression.predictors import is_nested
from oddsift.regression.terms import EncodedTerm

# One element of a kernel is read from memory several times a step, which takes as long as so many multiplications.
KERNEL_ELEMENT_COST = 30


@dataclass(frozen=True, eq=False)
class Partition:
    codes: np.ndarray  # (n_rows,) the block of each row
    local_mask: np.ndarray  # (n_terms,)
    cost: float  # of one solution, in multiplications


def choose_partition(terms: Sequence[EncodedTerm], row_count: int) -> Partition:
    """Return the cheapest of: one block, no blocks, and the levels of any term."""
    widths = np.array([(term.codes.max() + 1) * term.features.shape[1] for term in terms], float)
    groupings = {id(term.codes): term.codes for term in terms}

    def estimate(codes: np.ndarray, local_mask: np.ndarray) -> Partition:
        block_size, width = float(np.bincount(codes).max()), 1 + widths[~local_mask].sum()
        per_row = block_size * (block_size + KERNEL_ELEMENT_COST * (2 + local_mask.sum() / 4) + 3 * width)
        return Partition(
            codes, local_mask, row_count * (per_row + width * (2 * width + KERNEL_ELEMENT_COST)) + width**3
        )

    partitions = [
        estimate(np.zeros(row_count, int), np.ones(len(terms), bool)),
        estimate(np.arange(row_count), np.zeros(len(terms), bool)),
    ]
    for codes in groupings.values():
        if codes.any():
            nested = {key: is_nested(other, codes) for key, other in groupings.items()}
            partitions.append(estimate(codes, np.array([nested[id(term.codes)] for term in terms])))
    return min(partitions, key=lambda partition: partition.cost)


@dataclass(frozen=True, eq=False)
class Prediction:
    """Of each row from the training rows other than itself. Arrays have shape (n_rows,) and are relative to sigma."""

    means: np.ndarray
    variances: np.ndarray  # of a new observation, so at least 1
    df: np.ndarray  # that a training row's residual is worth: under least squares, about 1 less its leverage


class Covariance:
    """The terms of some rows, arranged as blocks of shape (n_blocks, block_size, ...) that are padded with zeros."""

    def __init__(self, terms: Sequence[EncodedTerm], row_count: int) -> None:
        self.row_count, self.df_inflation = row_count, np.array([term.df_inflation for term in terms])
        partition = choose_partition(terms, row_count)
        self._arrange_blocks(partition.codes)
        self.local_indices, self.global_indices = map(np.flatnonzero, (partition.local_mask, ~partition.local_mask))
        block_count, block_size = self._shape
        self.kernels = np.empty((len(self.local_indices), block_count, block_size, block_size))
        for kernel, term_index in zip(self.kernels, self.local_indices.tolist(), strict=True):
            codes, features = self.pad(terms[term_index].codes), self.pad(terms[term_index].features)
            np.matmul(features, features.mT, out=kernel)
            kernel *= codes[:, :, None] == codes[:, None, :]
        columns = [_expand(terms[term_index]) for term_index in self.global_indices.tolist()]
        self.columns = self.pad(np.hstack([np.ones((row_count, 1)), *columns]))
        # For each column but the intercept, the index of its term.
        self.column_terms = np.repeat(self.global_indices, [part.shape[1] for part in columns])

    def _arrange_blocks(self, codes: np.ndarray) -> None:
        """Pack small groups together, so that one large group does not multiply the padding."""
        sizes = np.bincount(codes)
        blocks = np.unique(((np.cumsum(sizes) - sizes) // sizes.max())[codes], return_inverse=True)[1]
        sizes, order = np.bincount(blocks), np.argsort(blocks, kind="stable")
        self._shape = (len(sizes), int(sizes.max()))
        self._slots = np.empty(self.row_count, int)
        self._slots[order] = np.arange(self.row_count) - (np.cumsum(sizes) - sizes)[blocks[order]]
        self._slots += blocks * self._shape[1]

    def pad(self, values: np.ndarray) -> np.ndarray:
        padded = np.zeros((self._shape[0] * self._shape[1], *values.shape[1:]), values.dtype)
        padded[self._slots] = values
        return padded.reshape(*self._shape, *values.shape[1:])

    def unpad(self, padded: np.ndarray) -> np.ndarray:
        return padded.reshape(-1, *padded.shape[2:])[self._slots]


def _expand(term: EncodedTerm) -> np.ndarray:
    """Return the term's model matrix, with shape (n_rows, n_levels * n_features)."""
    row_count, feature_count = term.features.shape
    matrix = np.zeros((row_count, term.codes.max() + 1, feature_count))
    matrix[np.arange(row_count), term.codes] = term.features
    return matrix.reshape(row_count, -1)


class Solution:
    """The equations solved for `values`, with variance ratios `ratios` (theta) and the rows of `train_mask`."""

    def __init__(self, covariance: Covariance, ratios: np.ndarray, values: np.ndarray, train_mask: np.ndarray) -> None:
        self._covariance, self._ratios = covariance, ratios
        self._mask = mask = covariance.pad(train_mask.astype(float))[..., None]
        self._values = covariance.pad(np.where(train_mask, values, 0))[..., None]
        self._kernel = np.tensordot(ratios[covariance.local_indices], covariance.kernels, 1)
        root_inverse, local_log_determinant = _invert_cholesky(self._kernel * mask * mask.mT + np.eye(mask.shape[1]))
        self._root_inverse = root_inverse * mask
        # A term whose ratio is 0 has no columns, so the equations shrink as terms are dropped.
        column_ratios = np.append(1, ratios[covariance.column_terms])
        self._active_mask = column_ratios > 0
        self._columns = covariance.columns[..., self._active_mask] * np.sqrt(column_ratios[self._active_mask])
        whitened = _flatten(_multiply(self._root_inverse, self._columns))
        whitened_values = _multiply(self._root_inverse, self._values).ravel()
        information = whitened.T @ whitened + np.diag(np.arange(whitened.shape[1]) > 0)
        (self._global_root_inverse,), global_log_determinant = _invert_cholesky(information[None])
        self._coefficients = self._global_root_inverse.T @ (self._global_root_inverse @ (whitened_values @ whitened))
        whitened_residuals = whitened_values - whitened @ self._coefficients
        self._weights = _multiply(self._root_inverse.mT, whitened_residuals.reshape(mask.shape))  # P y
        self._solved = _multiply(
            self._root_inverse.mT, (whitened @ self._global_root_inverse.T).reshape(self._columns.shape)
        )  # H
        self.sum_of_squares = float(whitened_residuals @ whitened_residuals + (self._coefficients[1:] ** 2).sum())
        self.log_determinant = local_log_determinant + global_log_determinant

    def _compute_residual_df(self, diagonal: np.ndarray) -> np.ndarray:
        """Return 1 over the sum of each residual's squared correlations with all (Satterthwaite), 0 if held out."""
        factors = self._covariance.pad(diagonal**-0.5)[..., None] * self._mask
        local, solved = self._root_inverse.mT * factors, self._solved * factors
        global_part = solved @ solved.mT
        sums = ((local @ local.mT - global_part) ** 2 - global_part**2).sum(axis=2)
        flat = _flatten(solved)
        sums += ((flat @ (flat.T @ flat)) * flat).sum(axis=1).reshape(sums.shape)
        return self._covariance.unpad(self._mask[..., 0] / sums.clip(1))

    def compute_component_statistics(self) -> tuple[np.ndarray, np.ndarray, float, float]:
        """Return theta y'P K P y and theta tr(P K) for each term, and then the same two for the noise.

        The first is a term's sum of squares, and the second its effective degrees of freedom.
        """
        covariance, count = self._covariance, len(self._ratios)
        column_terms = covariance.column_terms[self._active_mask[1:]]
        column_df = 1 - (self._global_root_inverse**2).sum(axis=0)[1:]
        squares = np.bincount(column_terms, self._coefficients[1:] ** 2, count).astype(float)
        df = np.bincount(column_terms, column_df, count).astype(float)
        if len(local := covariance.local_indices):
            projection = self._root_inverse.mT @ self._root_inverse - self._solved @ self._solved.mT
            kernels = covariance.kernels.reshape(len(local), -1)
            squares[local] = self._ratios[local] * (kernels @ (self._weights * self._weights.mT).ravel())
            df[local] = self._ratios[local] * (kernels @ projection.ravel())
        return squares.clip(0), df.clip(0), float((self._weights**2).sum()), float(self._mask.sum() - 1 - df.sum())

    def compute_effects(self) -> np.ndarray:
        """Return each term's part of the fitted values, with shape (n_rows, n_terms)."""
        covariance = self._covariance
        effects = np.zeros((covariance.row_count, len(self._ratios)))
        for kernel, term_index in zip(covariance.kernels, covariance.local_indices, strict=True):
            effects[:, term_index] = self._ratios[term_index] * covariance.unpad(kernel @ self._weights)[:, 0]
        column_terms = covariance.column_terms[self._active_mask[1:]]
        coefficients = self._coefficients[1:, None] * (column_terms[:, None] == np.arange(len(self._ratios)))
        return effects + covariance.unpad(self._columns)[:, 1:] @ coefficients

    def predict(self) -> Prediction:
        """Return the leave-one-out prediction of each training row, and the plain prediction of each other row."""
        unpad = self._covariance.unpad
        train_mask = unpad(self._mask)[:, 0] > 0
        diagonal = unpad((self._root_inverse**2).sum(axis=1) - (self._solved**2).sum(axis=2)).clip(1e-14)  # of P
        variances, df = 1 / diagonal, self._compute_residual_df(diagonal)
        means = unpad(self._values)[:, 0] - unpad(self._weights)[:, 0] * variances
        if train_mask.all():
            return Prediction(means, variances.clip(1), df)
        local = _multiply(self._kernel, self._root_inverse.mT)
        remainders = unpad(self._columns - _multiply(local, _multiply(self._root_inverse, self._columns)))[~train_mask]
        local_variances = unpad(np.einsum("bii->bi", self._kernel) - (local**2).sum(axis=2))[~train_mask]
        variances[~train_mask] = 1 + local_variances + ((remainders @ self._global_root_inverse.T) ** 2).sum(axis=1)
        fitted = _multiply(self._kernel, self._weights)[..., 0] + self._columns @ self._coefficients
        return Prediction(np.where(train_mask, means, unpad(fitted)), variances.clip(1), df)


def _flatten(blocks: np.ndarray) -> np.ndarray:
    return blocks.reshape(-1, blocks.shape[2])


def _multiply(matrices: np.ndarray, operands: np.ndarray) -> np.ndarray:
    return matrices * operands if matrices.shape[1] == 1 else matrices @ operands


def _invert_cholesky(matrices: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the inverse of the Cholesky factor of each of `matrices`, and the sum of their log determinants."""
    roots = np.sqrt(matrices) if matrices.shape[1] == 1 else np.linalg.cholesky(matrices)
    log_determinant = 2 * float(np.log(np.einsum("bii->bi", roots)).sum())
    if matrices.shape[1] == 1:
        return 1 / roots, log_determinant
    if len(roots) == 1:
        return lapack.dtrtri(roots[0].T, lower=False)[0].T[None], log_determinant
    return np.linalg.inv(roots), log_determinant
