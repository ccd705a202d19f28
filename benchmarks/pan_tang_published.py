"""Pan and Tang's protocols and accuracies, in percent.

"16/2" stands for their V of (16, 2) on BIMF 2, and "8/1" for that of (8, 1) on BIMF 1.
"""

from typing import NamedTuple

DEFAULT = "8/1 8/2 16/1"
COMBINATIONS = [DEFAULT, "8/1 8/2", "8/2 16/1", "8/1 16/1", "8/1", "16/1 16/2"]
COMBINATIONS += ["8/1 8/2 16/1 16/2", "8/1 8/2 16/2"]
RIVALS = ["LBP", "CLBP", "Gabor-LBP", "M-LBP", "VZ-MR8", "BIF"]
COMPARED = RIVALS + [
    f"{method}: {blocks}" for method in ("VBEMD-LBP", "VSBEMDLBP") for blocks in COMBINATIONS[:3]
]


class Dataset(NamedTuple):
    n_train: int  # Per class, in Tables I and II.
    n_textons: int  # Per class, as is the next.
    texton_images: int
    windows: list  # Table I, for T = 1 to 5.
    combinations: dict  # Table II.
    comparisons: dict  # By title: the training sizes, and a row for each of COMPARED.
    figure: str
    curve: list  # The figure's training sizes.
    plotted: list


TABLE_III = [
    [40.14, 46.88, 52.36, 57.17, 60.47, 62.59, 64.50],
    [45.37, 53.33, 59.19, 63.39, 67.23, 69.23, 71.08],
    [42.04, 49.19, 54.81, 58.91, 62.52, 64.78, 65.88],
    [45.21, 52.22, 59.01, 62.38, 66.16, 68.37, 69.29],
    [38.60, 43.41, 47.41, 50.60, 52.72, 54.52, 56.24],
    [46.98, 56.11, 62.33, 66.77, 70.14, 72.53, 73.42],
    [55.08, 66.33, 71.78, 75.90, 78.49, 80.92, 82.17],
    [59.79, 70.28, 76.04, 79.77, 82.11, 84.09, 87.48],
    [52.85, 61.93, 67.58, 71.36, 75.22, 77.15, 78.39],
    [62.25, 71.80, 76.56, 80.76, 83.10, 85.02, 86.46],
    [66.96, 76.39, 81.89, 84.99, 86.53, 89.04, 90.23],
    [59.53, 68.36, 74.28, 78.34, 80.40, 82.03, 84.08],
]
TABLE_IV = [
    [60.14, 88.10, 92.99],
    [61.00, 89.91, 94.33],
    [64.82, 90.22, 94.37],
    [67.76, 94.39, 97.59],
    [65.02, 92.48, 96.35],
    [73.51, 96.49, 98.56],
    [73.25, 94.76, 97.28],
    [70.55, 93.14, 96.25],
    [71.03, 93.70, 96.82],
    [76.29, 95.90, 98.00],
    [74.63, 94.98, 97.39],
    [75.18, 95.69, 97.92],
]
TABLE_V = [
    [41.34, 52.69, 60.31, 65.02, 68.48, 71.40, 73.85],
    [41.48, 53.27, 61.15, 66.13, 69.81, 72.91, 75.06],
    [43.98, 55.49, 63.01, 67.71, 71.12, 73.91, 76.17],
    [46.55, 59.99, 67.70, 73.18, 76.90, 79.72, 82.03],
    [43.42, 56.93, 64.35, 70.34, 73.80, 76.66, 78.85],
    [50.32, 65.07, 74.44, 78.87, 82.65, 84.99, 86.87],
    [52.43, 65.19, 73.56, 77.75, 80.86, 83.58, 85.38],
    [51.76, 63.46, 70.81, 75.42, 78.38, 80.96, 82.91],
    [52.31, 64.24, 71.16, 76.12, 73.35, 81.56, 83.58],
    [55.54, 68.46, 76.54, 81.14, 83.83, 86.08, 87.86],
    [54.82, 67.04, 74.24, 78.87, 82.13, 84.43, 86.33],
    [53.96, 67.14, 74.18, 78.90, 82.05, 84.47, 86.14],
]
FEW = list(range(1, 8))

DATASETS = {
    "kth": Dataset(
        n_train=40,
        n_textons=122,
        texton_images=40,
        windows=[96.36, 96.96, 96.30, 96.26, 96.42],
        combinations=dict(
            zip(COMBINATIONS, [96.96, 98.27, 96.38, 93.19, 93.17, 92.37, 95.62, 94.41], strict=True)
        ),
        comparisons={"Table III": (FEW, TABLE_III)},
        figure="figure6.png",
        curve=[*FEW, 10, 20, 30, 40, 50],
        plotted=[*RIVALS, "VBEMD-LBP: 8/1 8/2", "VSBEMDLBP: 8/1 8/2"],
    ),
    "curet": Dataset(
        n_train=46,
        n_textons=10,
        texton_images=13,
        windows=[97.61, 98.00, 97.87, 97.68, 97.33],
        combinations=dict(
            zip(COMBINATIONS, [98.00, 97.39, 97.92, 96.34, 94.38, 96.91, 92.67, 86.77], strict=True)
        ),
        comparisons={"Table IV": ([3, 23, 46], TABLE_IV), "Table V": (FEW, TABLE_V)},
        figure="figure7.png",
        curve=[*FEW, 10, 15, 23, 35, 46],
        plotted=[*RIVALS, f"VBEMD-LBP: {DEFAULT}", f"VSBEMDLBP: {DEFAULT}"],
    ),
}
