"""What a project holds, by public names only, so that any release can report it."""

import csv
import json

from fewshot_gui import export


def report_history(project, scratch):
    """Return a report for each step of the history, the latest first."""
    while project.redo():
        pass
    reports = [report(project, scratch)]
    while project.undo():
        reports.append(report(project, scratch))
    return json.loads(json.dumps(reports))


def report(project, scratch):
    has_objects = any(row.box for row in project.predictions())
    if not has_objects:
        project.embed()
    rows = project.predictions()
    found = {
        "classes": project.classes,
        "parents": project.parents,
        "tags": {name: sorted(paths) for name, paths in project.tags.items()},
        "features": project.features,
        "paths": sorted(row.path for row in rows),
        "confirmed": {row.path: row.label for row in rows if row.status == "confirmed"},
    }
    if has_objects:
        export(project, scratch / "boxes.json", overwrite=True)
        images = json.loads((scratch / "boxes.json").read_text())["images"]
        found["done"] = sorted(image["file_name"] for image in images if image["done"])
    elif rows:
        values = project.metadata("north/6.png")
        found["metadata"] = {name: values.get(name) for name in ("depth", "site", "detection confidence")}
    if project.camera_traps and project.classes:
        found["sequences"] = project.sequences()
        export(project, scratch / "records.csv", "records", overwrite=True)
        with (scratch / "records.csv").open(encoding="utf-8-sig") as file:
            records = [record for record in csv.DictReader(file) if record["Status"] == "confirmed"]
        columns = "Station", "Species", "DateTimeOriginal", "Count"
        found["records"] = [[record[column] for column in columns] for record in records]
    return found
