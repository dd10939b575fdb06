"""A full Sentinel-1 scene, whole command, against SAHI with Ultralytics on the same cores."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import rasterio
import scenes
from common import parser, scan

PEER_SIDE_PX = 4736
"""Exactly 9 x 9 slices, and 22 Mpx."""


def peer_python(work: Path) -> Path:
    folder = work / "peer"
    if not folder.exists():
        subprocess.check_call([sys.executable, "-m", "venv", folder])
    subprocess.check_call([folder / "bin" / "pip", "install", "-q", "ultralytics", "sahi"])
    return folder / "bin" / "python"


def peer_seconds(python: Path, product: Path, work: Path) -> float:
    with rasterio.open(scenes.measurement(product)) as dataset:
        crop = dataset.read(1, window=((0, PEER_SIDE_PX), (0, PEER_SIDE_PX)))
        megapixels = dataset.width * dataset.height / 1e6
    np.save(work / "peer.npy", (crop // 2).clip(0, 255).astype(np.uint8))
    environment = os.environ | {"YOLO_OFFLINE": "True", "YOLO_CONFIG_DIR": str(work)}
    command = [python, Path(__file__).with_name("peer.py"), work / "peer.npy"]
    return megapixels * float(subprocess.check_output(command, env=environment).split()[-1])


options = parser(__doc__)
options.add_argument("--peer-python", type=Path, help="default: make an environment in --work")
arguments = options.parse_args()
work = arguments.work.absolute()
work.mkdir(parents=True, exist_ok=True)
python = arguments.peer_python or peer_python(work)
for kind, flags in (("coastal", []), ("open-sea", ["--land", "none"])):
    product, output = scenes.sentinel1(arguments.data, work, kind), work / "ships.geojson"
    peer_s = peer_seconds(python, product, work)
    print(f"{kind}: SAHI {peer_s:.0f} s")
    for mode, repeats in (([], 3), (["--dense"], 1)):
        timing = scan(product, "-o", output, *flags, *mode, repeats=repeats)
        ratio, tally = peer_s / timing.seconds, scenes.tally(product, output)
        print(f"  {' '.join(mode) or 'default'}: {timing}, {ratio:.1f} times faster, {tally}")
