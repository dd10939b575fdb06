"""Full-size simulated scenes for the benchmarks, made once and kept in a work folder."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from geoship.simulate.product import Template
from geoship.simulate.scene import Simulation, scatter_ships
from geoship.training.datasets import read_backgrounds

SHIPS = 500
PRODUCTS = {"coastal": "*_5371.zip", "open-sea": "*_EA25_test.zip"}
"""Central Italy, and the North Sea with no land drawn or masked."""
HELD_OUT_SEA = ("01_1_7.jpg", "01_1_8.jpg")


def real_sea(data: Path) -> list[NDArray]:
    return [cv2.imread(str(data / "sea" / name), cv2.IMREAD_GRAYSCALE) for name in HELD_OUT_SEA]


def sentinel1(data: Path, work: Path, kind: str, ships: int = SHIPS, seed: int = 1) -> Path:
    """An IW product with real metadata, coastline and textures, and simulated ships."""
    folder = work / f"{kind}-{ships}-{seed}"
    if not (folder / "ships.json").exists():
        template = Template(next((data / "sentinel1" / "products").glob(PRODUCTS[kind])))
        land = template.land() if kind == "coastal" else None
        size = template.width, template.height
        fleet = scatter_ships(ships, *size, seed, land=land)
        fields = [one.image for one in read_backgrounds(sorted(data.glob("land/*"))[::12], True)]
        simulation = Simulation(
            *size, fleet, seed, land=land, sea_tiles=real_sea(data), land_tiles=fields
        )
        template.fill(folder, simulation)
        (folder / "ships.json").write_text(json.dumps([asdict(ship) for ship in fleet]))
    return next(folder.glob("*.SAFE"))


def measurement(product: Path) -> Path:
    return next(product.glob("measurement/*"))


def zipped(product: Path) -> Path:
    path = product.with_suffix(".zip")
    if not path.exists():
        with zipfile.ZipFile(
            path.with_suffix(".part"), "w", zipfile.ZIP_DEFLATED, True, 1
        ) as archive:
            for file in sorted(product.rglob("*.*")):
                archive.write(file, file.relative_to(product.parent))
        path.with_suffix(".part").rename(path)
    return path


def tally(scene: Path, output: Path) -> dict[str, int]:
    """How many simulated ships a GeoJSON file has, and how many other detections."""
    truth = np.array(
        [[s["x"], s["y"]] for s in json.loads((scene.parent / "ships.json").read_text())]
    )
    rows = [one["properties"] for one in json.loads(output.read_text())["features"]]
    points = np.array([[row["pixel_x"], row["pixel_y"]] for row in rows]).reshape(-1, 2)
    found = sum(bool((np.abs(points - ship).max(1) < 10).any()) for ship in truth)
    return {"ships": len(truth), "found": found, "false": len(rows) - found}
