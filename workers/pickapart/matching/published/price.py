"""K. Price's method, as Bhanu and Ming describe it: one sequence, the longest on a diagonal of the disparity matrix."""

from pickapart.matching.published.disparity import LEAST_SEGMENTS, Disparities, Match, transform_of


def match_by_longest_run(matrix: Disparities) -> Match | None:
    """Every entry is tried as a start. Of runs with as many segments, the one that covers more of the model wins."""
    entries = {(row, column): sample for sample, (row, column) in enumerate(matrix.pairs.tolist())}
    runs = [diagonal_run(matrix, entries, row, column) for row, column in entries]
    longest = max(runs, key=lambda run: (len(run), matrix.model.lengths[matrix.pairs[run, 0]].sum()), default=[])
    return transform_of(matrix, longest) if len(longest) >= LEAST_SEGMENTS else None


def diagonal_run(matrix: Disparities, entries: dict[tuple[int, int], int], row: int, column: int) -> list[int]:
    """Price's matrix holds rotations alone, and his runs skip no segment."""
    rows, columns = len(matrix.model.lengths), len(matrix.scene.lengths)
    run = [entries[row, column]]
    for step in range(1, min(rows, columns)):
        sample = entries.get(((row + step) % rows, (column + step) % columns))
        if sample is None or not matrix.turn_alike(sample, run[0]):
            break
        run.append(sample)
    return run
