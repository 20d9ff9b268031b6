"""The metadata that needs no table: folder levels, true size and EXIF."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from fewshot_gui import FewshotError, Project
from fewshot_gui.items.column import Column


def column(*texts):
    return Column.of_texts("c", texts, np.arange(len(texts)))


@pytest.mark.parametrize(
    "in_order",
    [
        ["-3", "2.5", "10", "1e3", "NA"],
        ["(30)", "4.5-", "\uff0d\uff13", "\uff12\uff0e\uff15", "10"],
        ["0,25", "1,5", "10"],
        ["999", "1,234", "1,234,567.5"],
        ["999,5", "1.000", "1.200,25", "#DIV/0!"],
        ["31-Dec-2023", "3 April 2024", "Apr 13, 2024", "1 May 2024"],
        ["001", "002", "010"],
        ["a1", "A2", "A10", "b1"],
        ["31.12.2023", "1.2.2024", "15.2.2024", "01.03.2024"],
        ["12/31/2023", "2/1/2024", "2/15/2024", "3/1/2024"],
    ],
)
def test_values_are_in_the_order_that_a_person_expects(in_order):
    found = column("", *in_order[::-1])
    assert list(found.values) == in_order
    assert [found.text(row) for row in range(len(in_order) + 1)] == ["", *in_order[::-1]]


def test_numbers_are_told_from_names():
    assert np.array_equal(column("1,5", "NA", "", "-2").numbers, [1.5, np.nan, np.nan, -2], equal_nan=True)
    assert column("1 200,5", "1.300,5", "1.400", "#N/A").numbers[:3].tolist() == [1200.5, 1300.5, 1400]
    assert column("1,250", "0,5").numbers.tolist() == [1.25, 0.5]
    assert all(column(*texts).numbers is None for texts in (["001", "002"], ["1", "A"], ["NA"], ["=1+1"]))


def test_folders_size_and_exif_are_columns(tmp_path):
    exif, base, gps = Image.Exif(), ExifTags.Base, ExifTags.GPS
    exif.update({base.Orientation: 6, base.Make: "Canon", base.Model: "Canon EOS 5D"})
    exif.get_ifd(ExifTags.IFD.Exif)[base.DateTimeOriginal] = "2024:05:17 21:30:00"
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({gps.GPSLatitude: (33.0, 30.0, 0.0), gps.GPSLatitudeRef: "S"})
    for path, size, tags in [("n/1/a.jpg", (80, 20), exif), ("s/b.png", (9, 4), b""), ("t.tif", (7, 7), b"")]:
        (file := tmp_path / "photos" / path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size).save(file, exif=tags)
    (tmp_path / "photos" / "z.jpg").write_bytes(b"broken")
    expected = {
        "folder": ["n/1", "s", "", ""],
        "folder 1": ["n", "s", "", ""],
        "folder 2": ["1", "", "", ""],
        "date": ["2024-05-17", "", "", ""],
        "month": ["2024-05", "", "", ""],
        "hour": ["21", "", "", ""],
        "time": ["2024-05-17 21:30:00", "", "", ""],
        "camera": ["Canon EOS 5D", "", "", ""],
        "latitude": ["-33.5", "", "", ""],
        "image width": ["20", "9", "7", ""],
        "image height": ["80", "4", "7", ""],
        "image size": ["40", "6", "7", ""],
    }
    Project.create(tmp_path / "p.fewshot", tmp_path / "photos", model="pixels").close()
    for _ in ("from the files", "from the cache"):
        with Project.open(tmp_path / "p.fewshot") as project:
            metadata = project.pipeline.metadata
            found = {name: list(map(metadata.column(name).text, range(4))) for name in metadata.names()}
            assert found == expected
            with pytest.raises(FewshotError, match=r"no metadata column 'depth'. Choose one of 'folder'"):
                metadata.column("depth")
            project.embed()
