import cv2
import pytest

from geoship.simulate.scene import Simulation, scatter_ships

RECIPE = """
[network]
widths = [32, 64, 128, 128, 128]
activation = "relu"
attention = "coordinate"
neck = "bifpn"
[training]
steps = 650
batch_px = 73728
crop_px = [96]
learning_rate = 0.01
mined = 0.3
"""


@pytest.fixture
def voc(tmp_path):
    root = tmp_path / "voc"
    for folder in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (root / folder).mkdir(parents=True)
    for seed in range(16):
        ships = scatter_ships(4, 192, 192, seed, length_px=(12, 34))
        cv2.imwrite(str(root / f"JPEGImages/{seed}.png"), Simulation(192, 192, ships, seed).image())
        box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
        objects = [
            f"<object><bndbox>{box.format(*ship.box - 0.5)}</bndbox></object>" for ship in ships
        ]
        (root / f"Annotations/{seed}.xml").write_text(
            f"<annotation>{''.join(objects)}</annotation>"
        )
    (root / "ImageSets/Main/train.txt").write_text("\r\n".join(map(str, range(16))), "utf-8-sig")
    (root / "ImageSets/Main/val.txt").write_text("12\n13\n14\n15\n")
    (tmp_path / "tiny.toml").write_text(RECIPE)
    return root
