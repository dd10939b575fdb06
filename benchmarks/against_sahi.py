"""A full Sentinel-1 scene, whole command, against SAHI with Ultralytics on the same cores."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import rasterio
import scenes
from common import parser, scan

PEER_PACKAGES = ("ultralytics", "sahi", "openvino", "nncf")
PEER_SIDE_PX = 4736
"""Exactly 9 x 9 slices, and 22 Mpx."""


def peer_python(work: Path) -> Path:
    folder = work / "peer"
    if not folder.exists():
        subprocess.check_call([sys.executable, "-m", "venv", folder])
    subprocess.check_call([folder / "bin" / "pip", "install", "-q", *PEER_PACKAGES])
    return folder / "bin" / "python"


def peer_seconds(python: Path, product: Path, work: Path) -> list[float]:
    """For the whole scene: on torch, and as OpenVINO int8."""
    with rasterio.open(scenes.measurement(product)) as dataset:
        crop = dataset.read(1, window=((0, PEER_SIDE_PX), (0, PEER_SIDE_PX)))
        megapixels = dataset.width * dataset.height / 1e6
    np.save(work / "peer.npy", (crop // 2).clip(0, 255).astype(np.uint8))
    # OpenVINO and its quantiser send no telemetry where CI is set.
    environment = os.environ | {"YOLO_OFFLINE": "True", "YOLO_CONFIG_DIR": str(work), "CI": "true"}
    command = [python.absolute(), Path(__file__).absolute().with_name("peer.py")]
    printed = subprocess.check_output(command, env=environment, cwd=work).split()[-2:]
    return [megapixels * float(seconds) for seconds in printed]


options = parser(__doc__)
options.add_argument("--peer-python", type=Path, help="default: make an environment in --work")
arguments = options.parse_args()
work = arguments.work.absolute()
work.mkdir(parents=True, exist_ok=True)
python = arguments.peer_python or peer_python(work)
for kind, flags in (("coastal", []), ("open-sea", ["--land", "none"])):
    product, output = scenes.sentinel1(arguments.data, work, kind), work / "ships.geojson"
    peer_s, tuned_s = peer_seconds(python, product, work)
    print(f"{kind}: SAHI {peer_s:.0f} s, as OpenVINO int8 {tuned_s:.0f} s")
    for mode, repeats in (([], 3), (["--dense"], 1)):
        timing = scan(product, "-o", output, *flags, *mode, repeats=repeats)
        ratios = f"{peer_s / timing.seconds:.1f} and {tuned_s / timing.seconds:.1f} times faster"
        print(
            f"  {' '.join(mode) or 'default'}: {timing}, {ratios}, {scenes.tally(product, output)}"
        )
