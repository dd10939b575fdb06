"""Write a simulation as a Gaofen-3 product."""

import math
from pathlib import Path

import numpy as np
import rasterio
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.windows import Window

from geoship.simulate.scene import Simulation

QUALIFY_VALUE, CALIBRATION_DB = 500.0, 24.5
INCIDENCE_DEG = 35.0
_METRES_PER_DEGREE = 111_200
_META = """<?xml version="1.0" encoding="UTF-8"?>
<product>
<satellite>GF3</satellite>
<sensor><imagingMode>FSI</imagingMode></sensor>
<productinfo><productLevel>{level}</productLevel><productType>SLP</productType></productinfo>
<imageinfo>
<imagingTime><start>2021-01-07 09:54:49.250000</start><end>2021-01-07 09:54:57.250000</end>
</imagingTime>
<width>{width}</width><height>{height}</height>
<QualifyValue>{qualify}</QualifyValue>
</imageinfo>
<processinfo><CalibrationConst>{constant}</CalibrationConst></processinfo>
</product>
"""


def write_gaofen3(
    folder: Path,
    simulation: Simulation,
    level: str,
    centre: tuple[float, float],
    spacing_m: tuple[float, float],
    polarizations: tuple[str, ...] = ("HH",),
) -> Path:
    """A product folder of level `1A`, `1B` or `2`, with north up and the radar in the west."""
    lon, lat = centre
    both = "".join(polarizations)
    both = {"HH": "DH", "VV": "DV", "HHHVVHVV": "AHV"}.get(both, both)
    name = f"GF3_SAY_FSI_023228_E{lon:.1f}_N{lat:.1f}_20210107_L{level}_{{}}_L{level[0]}0005379609"
    product = folder / name.format(both)
    product.mkdir(parents=True)

    def by_polarization(value: float) -> str:
        values = {p: value if p in polarizations else "NULL" for p in ("HH", "HV", "VH", "VV")}
        return "".join(f"<{p}>{text}</{p}>" for p, text in values.items())

    width, height = simulation.width, simulation.height
    (product / f"{product.name}.meta.xml").write_text(
        _META.format(
            level=level[0],
            width=width,
            height=height,
            qualify=by_polarization(QUALIFY_VALUE),
            constant=by_polarization(CALIBRATION_DB),
        )
    )
    for polarization in polarizations:
        path = product / f"{name.format(polarization)}.tiff"
        if level == "2":
            x_m, y_m = spacing_m
            crs = CRS.from_proj4(f"+proj=tmerc +lon_0={lon} +x_0=500000 +lat_0={lat} +datum=WGS84")
            corner = Affine(x_m, 0, 500_000 - width * x_m / 2, 0, -y_m, height * y_m / 2)
            simulation.write(path, crs=crs, transform=corner)
            continue
        _write_complex(path, simulation) if level == "1A" else simulation.write(path)
        path.with_suffix(".rpc").write_text(_rpb(width, height, centre, spacing_m))
    return product


def _write_complex(path: Path, simulation: Simulation) -> None:
    width = simulation.width
    phase = np.random.default_rng(simulation.seed).uniform(0, 2 * np.pi, (512, width))
    parts = np.stack([np.cos(phase), np.sin(phase)]).astype(np.float32)
    with rasterio.open(path, "w", "GTiff", width, simulation.height, 2, dtype="int16") as dataset:
        for top, band in simulation.bands():
            values = (parts[:, : len(band)] * band.clip(0, 32767)).round().astype(np.int16)
            dataset.write(values, window=Window(0, top, width, len(band)))


def _rpb(
    width: int, height: int, centre: tuple[float, float], spacing_m: tuple[float, float]
) -> str:
    """Linear RPCs, in which a higher point appears nearer to the radar."""
    lon, lat = centre
    half_x_m, half_y_m = width * spacing_m[0] / 2, height * spacing_m[1] / 2
    layover = -500 / math.tan(math.radians(INCIDENCE_DEG)) / half_x_m

    def terms(*first: float) -> str:
        return "(\n" + ",\n".join(f"\t\t\t{t:+.12E}" for t in (*first, *[0] * 20)[:20]) + ")"

    entries = {
        "lineOffset": (height - 1) / 2,
        "sampOffset": (width - 1) / 2,
        "latOffset": lat,
        "longOffset": lon,
        "heightOffset": 0,
        "lineScale": height / 2,
        "sampScale": width / 2,
        "latScale": half_y_m / _METRES_PER_DEGREE,
        "longScale": half_x_m / _METRES_PER_DEGREE / math.cos(math.radians(lat)),
        "heightScale": 500,
        "lineNumCoef": terms(0, 0, -1),
        "lineDenCoef": terms(1),
        "sampNumCoef": terms(0, 1, 0, layover),
        "sampDenCoef": terms(1),
    }
    lines = "".join(f"\t{key} = {value};\n" for key, value in entries.items())
    return f'satId = "GF3";\nBEGIN_GROUP = IMAGE\n{lines}END_GROUP = IMAGE\nEND;\n'
