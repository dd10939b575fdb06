"""Which true ships `--dense` finds and the default loses, and the reverse."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scenes
from common import parser
from numpy.typing import NDArray

import geoship
from geoship.detect.boxes import centres, sizes
from geoship.training.datasets import read_split

Cases = Iterator[tuple[Path, NDArray]]
options = parser(__doc__)
options.add_argument("cases", nargs="*", help="default: all")
options.add_argument("--split", default="test", help="of SSDD; val is for choosing")
arguments = options.parse_args()
data, work = arguments.data, arguments.work
work.mkdir(parents=True, exist_ok=True)


def labelled(name: str, split: str) -> Cases:
    for one in read_split(data / name, split):
        reach = (sizes(one.boxes).max(1) / 2).clip(4)
        yield (
            scenes.as_geotiff(one, work / "chip.tif"),
            np.column_stack([centres(one.boxes), reach]),
        )


def simulated(kind: str) -> Cases:
    product = scenes.sentinel1(data, work, kind)
    yield product, scenes.truth_of(product)


def cut_outs() -> Cases:
    yield scenes.with_cut_outs(data, work, arguments.split)


CASES = {
    "ssdd": (labelled("ssdd", arguments.split), "none"),
    "hrsid": (labelled("hrsid", "val"), "none"),
    "coastal": (simulated("coastal"), "auto"),
    "open-sea": (simulated("open-sea"), "none"),
    "cut-outs": (cut_outs(), "auto"),
}
for name in arguments.cases or CASES:
    cases, land = CASES[name]
    dense, default = np.hstack(
        [
            [scenes.found(truth, geoship.scan(path, land=land, dense=on)) for on in (True, False)]
            for path, truth in cases
        ]
    )
    lost, gained = (dense & ~default).sum(), (default & ~dense).sum()
    print(f"{name}: of {dense.sum()} ships the default loses {lost}, and finds {gained} more")
