"""Train on labels in the YOLO layout: python examples/train_on_own_labels.py FOLDER [STEPS]

If FOLDER has no `images`, it is first filled with simulated ones, which show the layout.
"""

import sys
from pathlib import Path

import cv2

import geoship
from geoship.simulate.scene import Simulation, scatter_ships

SIDE_PX = 256
folder, steps = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 300

if not (folder / "images").exists():
    for split, seeds in (("train", range(24)), ("val", range(24, 30))):
        images, labels = folder / "images" / split, folder / "labels" / split
        images.mkdir(parents=True)
        labels.mkdir(parents=True)
        for seed in seeds:
            ships = scatter_ships(4, SIDE_PX, SIDE_PX, seed)
            image = Simulation(SIDE_PX, SIDE_PX, ships, seed).image()
            cv2.imwrite(str(images / f"{seed}.png"), image)
            # Class, centre and size of each box, as fractions of the image.
            boxes = [ship.box / SIDE_PX for ship in ships]
            lines = [f"0 {(a + c) / 2} {(b + d) / 2} {c - a} {d - b}\n" for a, b, c, d in boxes]
            (labels / f"{seed}.txt").write_text("".join(lines))

weights = geoship.train("geoship-n", folder, folder / "run", steps=steps)
print(geoship.evaluate(weights, folder))
print(len(geoship.scan(Path(__file__).with_name("scene.tif"), model=weights)), "ships")
