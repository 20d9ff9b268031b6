"""The folder that the released projects were made on. Its bytes depend on no library."""


def image_bytes(number):
    """Return a grey 8 x 8 image: bright above for an even number, and below for an odd one."""
    return b"P5 8 8 255 " + bytes(
        (number + 1) * (at + 3) % 47 + 200 * (at // 32 == number % 2) for at in range(64)
    )


def write_photos(folder):
    (folder / "again").mkdir(parents=True)
    for number in range(40):
        (folder / f"{number}.pgm").write_bytes(image_bytes(number))
    for number in range(2):
        (folder / "again" / f"{number}.pgm").write_bytes(image_bytes(number))
    return folder
