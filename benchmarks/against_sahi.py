"""A full Sentinel-1 scene, whole command, against SAHI with Ultralytics on the same device."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import rasterio
import scenes
from common import GEOSHIP, parser, scan, timed

PEER_PACKAGES = ("torch==2.13.0", "ultralytics", "sahi", "openvino", "nncf")
PEER_SIDE_PX = 4736
"""Exactly 9 x 9 slices, and 22 Mpx."""
BATCH = 8


def peer_python(work: Path) -> Path:
    folder = work / "peer"
    if not folder.exists():
        subprocess.check_call([sys.executable, "-m", "venv", folder])
    subprocess.check_call([folder / "bin" / "pip", "install", "-q", *PEER_PACKAGES])
    return folder / "bin" / "python"


def peer_seconds(python: Path, product: Path, work: Path, device: str) -> list[float]:
    """For the whole scene: on torch and, on the CPU, as OpenVINO int8."""
    with rasterio.open(scenes.measurement(product)) as dataset:
        crop = dataset.read(1, window=((0, PEER_SIDE_PX), (0, PEER_SIDE_PX)))
        megapixels = dataset.width * dataset.height / 1e6
    np.save(work / "peer.npy", (crop // 2).clip(0, 255).astype(np.uint8))
    # OpenVINO and its quantiser send no telemetry where CI is set.
    environment = os.environ | {"YOLO_OFFLINE": "True", "YOLO_CONFIG_DIR": str(work), "CI": "true"}
    command = [python.absolute(), Path(__file__).absolute().with_name("peer.py"), device]
    printed = subprocess.check_output(command, env=environment, cwd=work).splitlines()[-1]
    return [megapixels * float(seconds) for seconds in printed.split()]


def on_cpu(python: Path, data: Path, work: Path) -> None:
    for kind, flags in (("coastal", []), ("open-sea", ["--land", "none"])):
        product, output = scenes.sentinel1(data, work, kind), work / "ships.geojson"
        peer_s, tuned_s = peer_seconds(python, product, work, "cpu")
        print(f"{kind}: SAHI {peer_s:.0f} s, as OpenVINO int8 {tuned_s:.0f} s")
        for mode, repeats in (([], 3), (["--dense"], 1)):
            timing = scan(product, "-o", output, *flags, *mode, repeats=repeats)
            ratios = f"{peer_s / timing.seconds:.1f} and {tuned_s / timing.seconds:.1f} times"
            print(f"  {mode or 'default'}: {timing}, {ratios}, {scenes.tally(product, output)}")


def on_gpu(python: Path, data: Path, work: Path) -> None:
    """One open-sea scene, and a batch of them, on the GPU and on the same machine's cores."""
    product = scenes.sentinel1(data, work, "open-sea")
    batch = scenes.batch_of(product, work / "batch", BATCH)
    (peer_s,) = peer_seconds(python, product, work, "cuda:0")
    print(f"SAHI: {peer_s:.1f} s")
    for mode in (["--dense"], []):
        command = [*GEOSHIP, "scan", "--quiet", "--land", "none", *mode, "--device"]
        for device in ("cuda", "cpu"):
            output = work / f"{device}.geojson"
            one = timed(*command, device, product, "-o", output, repeats=1)
            print(f"{mode or 'default'} on {device}: {one}, {scenes.tally(product, output)}")
            if device == "cuda" or not mode:
                many = timed(*command, device, batch, "-o", work / "batch.geojson", repeats=1)
                each_s = many.seconds / BATCH
                print(f"  {BATCH} scenes: {many}; each {each_s:.2f} s, {peer_s / each_s:.1f} times")
        print(f"  {scenes.agreement(work / 'cuda.geojson', work / 'cpu.geojson')}")


options = parser(__doc__)
options.add_argument("--peer-python", type=Path, help="default: make an environment in --work")
options.add_argument("--gpu", action="store_true")
arguments = options.parse_args()
work = arguments.work.absolute()
work.mkdir(parents=True, exist_ok=True)
compare = on_gpu if arguments.gpu else on_cpu
compare(arguments.peer_python or peer_python(work), arguments.data, work)
