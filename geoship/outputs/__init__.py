"""Writers of results: tables, the GeoPackage ledger, styles, the quicklook and the report."""
