"""Files that are no image of their own: a field's further channels, thumbnails and masks."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from fewshot_gui import Project, export
from fewshot_gui.images import Display, UnreadableImage, decode, read_raster, scan
from fewshot_gui.images.metadata import parse_time

GUIDS = [f"{digit * 8}-AAAA-BBBB-CCCC-{digit * 12}" for digit in "123"]


def plane(seed, dtype=np.uint16, shape=(24, 32)):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def write(folder, names, **options):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / name, plane(seed, **options))


@pytest.mark.parametrize(
    "names",
    [
        ["run_A01_s1_w1.TIF", "run_A01_s1_w2.TIF"],
        [f"run_A01_s1_w1{GUIDS[0]}.tif", f"run_A01_s1_w2{GUIDS[1]}.tif"],
        ["cells_w1DAPI_s3_t2.tif", "cells_w2FITC_s3_t2.tif"],
        ["r01c01f01p01-ch1sk1fk1fl1.tiff", "r01c01f01p01-ch2sk1fk1fl1.tiff"],
        ["Series1_z00_ch00.tif", "Series1_z00_ch01.tif", "Series1_z00_ch02.tif"],
        ["P_A01_T0001F001L01A01Z01C01.tif", "P_A01_T0001F001L01A02Z01C02.tif"],
        ["P_A01f00d0.TIF", "P_A01f00d1.TIF"],
        ["C1-cells.tif", "C2-cells.tif"],
        ["well 3_DAPI.tif", "well 3_GFP.tif"],
    ],
)
def test_the_files_of_a_fields_channels_are_one_image(names, tmp_path):
    write(tmp_path, [*names, "other.tif"])
    found = scan(tmp_path)
    assert (set(found.paths), found.left_out) == ({names[0], "other.tif"}, ())
    assert np.array_equal(
        read_raster(tmp_path / names[0]).values, [plane(seed) for seed in range(len(names))]
    )


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["plant_w1.tif", "plant_w2.tif"], {"dtype": np.uint8}),
        (["a_ch1.tif", "a_ch2.tif"], {"dtype": np.uint8, "shape": (24, 32, 3)}),
        (["a_s1_w1.tif", "a_s2_w1.tif"], {}),
        (["one/a_w1.tif", "two/a_w2.tif"], {}),
        (["cell_c1.tif", "cell_c2.tif"], {}),
    ],
)
def test_names_that_only_resemble_channels_stay_apart(names, options, tmp_path):
    write(tmp_path, names, **options)
    assert scan(tmp_path).paths == names


def test_a_channel_of_another_size_is_named_as_the_cause(tmp_path):
    write(tmp_path, ["a_w1.tif", "a_w2.tif", "b_w1.tif"])
    write(tmp_path, ["b_w2.tif"], shape=(8, 8))
    with pytest.raises(UnreadableImage, match="differ in size"):
        decode(tmp_path / "b_w1.tif")


def write_ome(folder, images):
    """Each image is its sizes along C, Z and T, and then each file with its first plane and their number."""
    text = ""
    for (channels, slices, times), files in images:
        text += f'<Image><Pixels DimensionOrder="XYZCT" SizeC="{channels}" SizeZ="{slices}" SizeT="{times}">'
        for name, (first, count) in files.items():
            text += (
                f'<TiffData {first} PlaneCount="{count}"><UUID FileName="{name}">urn:{name}</UUID></TiffData>'
            )
        text += "</Pixels></Image>"
    pages = {}
    for name, (_, count) in (file for _, files in images for file in files.items()):
        pages[name] = np.stack([plane(10 * len(pages) + page) for page in range(count)])
        description = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:{name}">{text}</OME>'
        )
        tifffile.imwrite(
            folder / name, pages[name], photometric="minisblack", description=description, metadata=None
        )
    return pages


def test_an_ome_description_says_which_files_and_pages_make_each_image(tmp_path):
    by_channel = {"red.ome.tif": ('FirstC="1"', 3), "white.ome.tif": ('FirstC="0"', 3)}
    by_slice = {"z0.ome.tif": ('FirstZ="0"', 1), "z1.ome.tif": ('FirstZ="1"', 1)}
    by_time = {"t0.ome.tif": ('FirstT="0"', 2), "t1.ome.tif": ('FirstT="1"', 2)}
    pages = write_ome(tmp_path, [((2, 3, 1), by_channel), ((1, 2, 1), by_slice), ((1, 2, 2), by_time)])
    expected = {
        "t0.ome.tif": [pages["t0.ome.tif"].max(0)],
        "t1.ome.tif": [pages["t1.ome.tif"].max(0)],
        "white.ome.tif": [pages["white.ome.tif"].max(0), pages["red.ome.tif"].max(0)],
        "z0.ome.tif": np.maximum(pages["z0.ome.tif"], pages["z1.ome.tif"]),
    }
    assert scan(tmp_path).paths == list(expected)
    for name, values in expected.items():
        assert np.array_equal(read_raster(tmp_path / name).values, values)


def test_a_fields_label_follows_all_of_its_files(tmp_path):
    write(folder := tmp_path / "plate", ["a_w1.tif", "a_w2.tif", "b_w1.tif", "b_w2.tif"])
    with Project.create(tmp_path / "plate.fewshot", folder, model="pixels") as project:
        project.embed()
        project.label(["a_w1.tif", "b_w1.tif"], "mitotic")
        for channel in "12":
            (folder / f"a_w{channel}.tif").rename(folder / f"c_w{channel}.tif")
        tifffile.imwrite(folder / "b_w2.tif", plane(9))
        out = export(project, tmp_path / "out", "sorted").path
    copies = sorted(file.relative_to(out).as_posix() for file in out.glob("*/*"))
    assert copies == ["mitotic/c_w1.tif", "mitotic/c_w2.tif", "unsure/b_w1.tif", "unsure/b_w2.tif"]
    second = decode(folder / "c_w1.tif", display=Display((2,), (0, 255))).image
    assert np.array_equal(second.convert("L"), plane(1))


def test_thumbnails_and_masks_are_left_out_but_classes_of_those_names_are_not(tmp_path):
    photo = Image.fromarray(plane(0, np.uint8, (64, 64, 3)))
    small, mask = photo.resize((16, 16)), Image.fromarray(plane(0, np.uint8, (64, 64)) // 128 * 255)
    images = [f"A01{GUIDS[0]}.tif", "test/crack/000.png", "hand.png", "hand_thumb.png", "masks/000.png"]
    thumbnails = [f"A01_Thumb{GUIDS[1]}.tif", "test/thumbnails/000.jpg"]
    masks = ["ground_truth/crack/000_mask.png", "VisA/Masks/000.png"]
    for names, image in ((images, photo), (thumbnails, small), (masks, mask)):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            image.save(tmp_path / name)
    found = scan(tmp_path)
    assert found.paths == sorted(images)
    assert {file.path: file.reason.split()[1] for file in found.left_out} == {
        **dict.fromkeys(thumbnails, "thumbnail"),
        **dict.fromkeys(masks, "mask"),
    }


@pytest.mark.parametrize(
    "text", ["2024:03:02 24:04:00", "2024/03/02 00:04:00", "2024.3.2 0:04", "2024-03-02 12:04:00 AM\0"]
)
def test_cameras_ways_of_writing_a_time(text):
    assert parse_time(text) == parse_time("2024:03:02 00:04:00") == 1709337840
