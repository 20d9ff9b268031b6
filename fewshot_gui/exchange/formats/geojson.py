"""GeoJSON as QuPath imports it: a file for each image, in pixels from the top left corner."""

from fewshot_gui.exchange.boxed import has_outlines, outlined_files
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json
from fewshot_gui.items import CONFIRMED
from fewshot_gui.items.outline import Outline


def write(selection: Selection, staged: Staged) -> None:
    images = outlined_files(selection)
    colours = {entry.name: list(bytes.fromhex(entry.colour[1:])) for entry in selection.snapshot.classes}
    measurements, items = selection.pipeline.metadata.measurements, selection.pipeline.images.items
    columns = [measurements.column(name) for name in measurements.names()] if measurements else []
    columns = [column for column in columns if column.value_numbers is not None]
    for image, stem in images:
        features, rows = [], items.rows_by_box(image.row)
        for label in image.labels:
            assert label.outline
            texts = {column.name: column.text(rows[label.box]) for column in columns}
            properties = {
                "objectType": "annotation"
                if label.status == label.outline_status == CONFIRMED
                else "detection",
                "classification": {"name": label.name, "color": colours[label.name]},
                "measurements": {name: float(text) for name, text in texts.items() if text},
                "metadata": {"status": label.status, "outline": label.outline_status},
            }
            features.append(
                {"type": "Feature", "geometry": _geometry(label.outline.outline), "properties": properties}
            )
        write_json(staged.path / f"{stem}.geojson", {"type": "FeatureCollection", "features": features})
        staged.list_file(f"{stem}.geojson", image)


def _geometry(outline: Outline) -> dict[str, object]:
    from fewshot_gui.outlines.polygons import to_polygons  # OpenCV is slow to import

    polygons = [[[*ring.tolist(), ring[0].tolist()] for ring in rings] for rings in to_polygons(outline)]
    if len(polygons) == 1:
        return {"type": "Polygon", "coordinates": polygons[0]}
    return {"type": "MultiPolygon", "coordinates": polygons}


FORMAT = Format(
    "GeoJSON for QuPath",
    "A file for each image, with its objects' outlines, classes and measurements",
    write,
    objects_only=True,
    is_useful=has_outlines,
)
