"""Find ships in Sentinel-1 and Gaofen-3 radar scenes."""
