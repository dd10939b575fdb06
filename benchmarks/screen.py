"""What the screen loses of labelled ships, and what it passes of real sea."""

from common import parser
from numpy.typing import NDArray

from geoship.detect import clutter, screen
from geoship.training.datasets import read_backgrounds, read_split


def passed(image: NDArray) -> NDArray:
    statistics = screen.cell_statistics(clutter.pad_to_cells(image).astype("f4"))
    statistics[0] /= clutter.cell_fill(statistics[0].shape, *image.shape)
    return screen.passes(statistics, clutter.clutter_level(statistics[0], clutter.BYTE_FLOOR), True)


data = parser(__doc__).parse_args().data
for name, split in (
    ("ssdd", "train"),
    ("ssdd", "val"),
    ("ssdd", "test"),
    ("hrsid", "train"),
    ("hrsid", "val"),
):
    seen = []
    for sample in read_split(data / name, split):
        cells = passed(sample.image)
        for left, top, right, bottom in sample.boxes.clip(0).astype(int) // clutter.CELL_PX:
            seen.append(cells[top : bottom + 1, left : right + 1].any())
    print(f"{name} {split}: loses {len(seen) - sum(seen)} of {len(seen)} ships")
tiles = read_backgrounds([data / "sea" / "01_1_7.jpg", data / "sea" / "01_1_8.jpg"])
print(f"held-out sea: passes {sum(passed(tile.image).mean() for tile in tiles) / len(tiles):.2%}")
