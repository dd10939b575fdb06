"""List a scene's five longest ships: python examples/scan_to_table.py [SCENE]"""

import sys
from pathlib import Path

import geoship

scene = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("scene.tif")
ships = geoship.scan(scene)
print(f"{len(ships)} ships")
print(ships.nlargest(5, "length_m")[["lon", "lat", "length_m", "orientation_deg", "score"]])
