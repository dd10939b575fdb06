"""Scenes, products and checks that many tests share."""

import functools
import os
import subprocess
import sys
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import rasterio
from rasterio import Affine

from geoship.geo import earth
from geoship.simulate.scene import Simulation
from geoship.simulate.ships import Ship

ROOT = Path(__file__).parents[1]
AT_SEA = {"crs": "EPSG:32631", "transform": Affine(10, 0, 480_000, 0, -10, 6_100_000)}
"""The middle of the North Sea."""
SHIPS = (
    Ship(90.3, 70.6, 30, 5, 20, 14),
    Ship(300.5, 120.2, 22, 4, 95, 12),
    Ship(420.1, 300.7, 26, 4.5, 140, 16),
    Ship(180.8, 330.4, 16, 3, 60, 12),
)
WIDTH, HEIGHT = 520, 410
SAFE_NAME = "S1A_IW_GRDH_1SDV_20240301T060000_20240301T060025_052777_0662F1_AB12"
START = datetime(2024, 3, 1, 6)
GAIN, NOISE = 500.0, 1000.0
COMMAND = [sys.executable, "-m", "geoship"]


@functools.cache
def _sea(seed, ships):
    return Simulation(WIDTH, HEIGHT, ships, seed).image()


def sea(seed=0, ships=SHIPS):
    return _sea(seed, tuple(ships)).copy()


def write_tiff(path, *bands, descriptions=None, edit=None, **profile):
    bands = np.stack(bands or [sea()])
    path.parent.mkdir(parents=True, exist_ok=True)
    placed = {} if {"gcps", "rpcs"} & profile.keys() else AT_SEA
    size = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2]}
    with rasterio.open(
        path, "w", **{"driver": "GTiff", "dtype": bands.dtype} | size | placed | profile
    ) as dataset:
        dataset.write(bands)
        if descriptions:
            dataset.descriptions = descriptions
        if edit:
            edit(dataset)
    return path


def pixels_of(frame):
    return frame[["pixel_x", "pixel_y"]].to_numpy()


def assert_same_points(found, wanted, tolerance):
    """Each wanted point has exactly one found point, and there are no others."""
    found, wanted = np.reshape(found, (-1, 2)), np.reshape(wanted, (-1, 2))
    assert len(found) == len(wanted), f"found {found.round(1).tolist()}"
    if len(wanted):
        apart = np.linalg.norm(found[:, None] - wanted, axis=-1)
        assert len(set(apart.argmin(0))) == len(wanted)
        assert apart.min(0).max() <= tolerance


def assert_finds(frame, ships=SHIPS, tolerance=3):
    assert_same_points(pixels_of(frame), [(ship.x, ship.y) for ship in ships], tolerance)


def run_command(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def zip_folder(folder, path, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
    return path


def overwrite_byte(path, share):
    data = bytearray(path.read_bytes())
    data[int(len(data) * share)] ^= 0x10
    path.write_bytes(data)


def cut_short(path, share=0.6):
    os.truncate(path, int(path.stat().st_size * share))
    return path


def write_safe(
    folder, images=None, name=SAFE_NAME, *, aws=False, level="GRD", version="003.71", **profile
):
    """A small Sentinel-1 product over the North Sea, seen from an orbit along longitude -4."""
    images = images or {"vv": sea(1, ()), "vh": sea()}
    product = folder / (name if aws else f"{name}.SAFE")
    (product / "annotation" / "calibration").mkdir(parents=True)
    (product / "manifest.safe").write_text(
        f'<x xmlns:s="s"><s:software name="Sentinel-1 IPF" version="{version}"/>'
        f"<s:productType>{level}</s:productType></x>"
    )
    for number, (polarization, image) in enumerate(images.items(), 1):
        stem = f"s1a-iw-grd-{polarization}-20240301t060000-052777-00{number}"
        stem = f"iw-{polarization}" if aws else stem
        write_tiff(
            product / "measurement" / f"{stem}.tiff", image, crs=None, transform=None, **profile
        )
        (product / "annotation" / f"{stem}.xml").write_text(_annotation(*image.shape[::-1], level))
        tables = {
            "calibration": ("calibration", "sigmaNought", GAIN),
            "noise": ("noiseRange", "noiseRangeLut", NOISE),
        }
        for prefix, (vector, tag, value) in tables.items():
            rows = "".join(
                f"<{vector}Vector><line>{line}</line><pixel>0 30000</pixel>"
                f"<{tag}>{value} {value}</{tag}></{vector}Vector>"
                for line in (0, 20000)
            )
            (product / "annotation" / "calibration" / f"{prefix}-{stem}.xml").write_text(
                f"<x>{rows}</x>"
            )
    return product


def _annotation(width, height, level):
    def at(seconds):
        return (START + timedelta(seconds=seconds)).isoformat(timespec="microseconds")

    def state(seconds):
        x, y, z = earth.to_ecef(np.array([-4, 55 + 0.06 * seconds]), 700_000)
        position = f"<position><x>{x}</x><y>{y}</y><z>{z}</z></position>"
        return f"<orbit><time>{at(seconds)}</time>{position}</orbit>"

    return f"""<product><adsHeader><missionId>S1A</missionId><productType>{level}</productType>
    <mode>IW</mode></adsHeader>
    <generalAnnotation><orbitList>{"".join(map(state, range(-60, 70, 10)))}</orbitList>
    <productInformation><radarFrequency>5.405e9</radarFrequency></productInformation>
    <downlinkInformation><swath>IW1</swath><prf>1717</prf></downlinkInformation>
    </generalAnnotation><imageAnnotation><imageInformation>
    <productFirstLineUtcTime>{at(0)}</productFirstLineUtcTime>
    <rangePixelSpacing>10</rangePixelSpacing><azimuthTimeInterval>0.0015</azimuthTimeInterval>
    <numberOfSamples>{width}</numberOfSamples><numberOfLines>{height}</numberOfLines>
    </imageInformation></imageAnnotation>
    <coordinateConversion><coordinateConversionList><coordinateConversion>
    <azimuthTime>{at(0)}</azimuthTime><gr0>0</gr0><grsrCoefficients>850000 0.6</grsrCoefficients>
    </coordinateConversion></coordinateConversionList></coordinateConversion></product>"""
