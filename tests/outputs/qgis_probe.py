"""Load layers in QGIS, draw them, and print what it made of them as JSON.

Run by the Python that QGIS belongs to: qgis_probe.py PICTURE.png ZOOM RASTER VECTOR...
"""

import json
import os
import sys

from qgis import core
from qgis.PyQt.QtCore import QSize

application = core.QgsApplication([], False)
application.initQgis()
picture, zoom, raster_path, *vector_paths = sys.argv[1:]
raster = core.QgsRasterLayer(raster_path, "quicklook")
layers = [core.QgsVectorLayer(path, path, "ogr") for path in vector_paths]
for layer in layers:
    layer.loadDefaultStyle()  # As the application does; the constructor resets the time settings.


def draw(some, path):
    settings = core.QgsMapSettings()
    settings.setLayers(some)
    settings.setDestinationCrs(raster.crs())
    settings.setOutputSize(QSize(1200, 1000))
    settings.setExtent(raster.extent().scaled(1 / float(zoom)))
    context = core.QgsExpressionContext()
    context.appendScope(core.QgsExpressionContextUtils.mapSettingsScope(settings))
    settings.setExpressionContext(context)
    job = core.QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    job.renderedImage().save(path)


def facts(layer):
    context = layer.createExpressionContext()
    context.setFeature(next(layer.getFeatures(), core.QgsFeature()))
    temporal = layer.temporalProperties()
    return {
        "count": layer.featureCount(),
        "renderer": layer.renderer().type(),
        "types": {field.name(): field.typeName() for field in layer.fields()},
        "aliases": layer.attributeAliases(),
        "time_field": temporal.isActive() and temporal.startField(),
        "close_up_only": layer.hasScaleBasedVisibility(),
        "labelled": layer.labelsEnabled(),
        "tip": core.QgsExpression.replaceExpressionText(layer.mapTipTemplate(), context),
    }


print(json.dumps([facts(layer) for layer in layers]))
draw([*layers, raster], picture)
draw([raster], f"{picture}.raster.png")
layers[0].setLabelsEnabled(False)
draw(layers[:1], f"{picture}.symbols.png")
sys.stdout.flush()
os._exit(0)  # Without waiting for QGIS to take itself apart.
