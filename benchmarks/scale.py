"""How a scan's time and memory grow with its area and with its ships."""

import scenes
from common import parser, scan

arguments = parser(__doc__).parse_args()
data, work = arguments.data, arguments.work
sea, output = scenes.sentinel1(data, work, "open-sea"), work / "ships.geojson"
crowded = scenes.sentinel1(data, work, "open-sea", ships=20_000)
once, tenfold = (scenes.repeated(sea, work / f"sea-{n * m}.tif", n, m) for n, m in ((1, 1), (5, 2)))
for case, paths in (("ten times the area", (once, tenfold)), ("20,000 ships", (sea, crowded))):
    usual, large = (scan(path, "-o", output, "--land", "none", repeats=2) for path in paths)
    time, memory = large.seconds / usual.seconds, large.peak_mb / usual.peak_mb
    print(f"{case}: {large} against {usual}: {time:.1f} and {memory:.2f} times")
print(scenes.tally(crowded, output))
