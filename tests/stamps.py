from PIL import ImageDraw, ImageFont


def labelled(photo, number=0):
    """With a bold stamp, which matches on any background."""
    marked = photo.copy()
    pen = ImageDraw.Draw(marked)
    font = ImageFont.load_default(22)
    pen.text(
        (30, photo.height - 40),
        "Shot by Quirky & Jaw 2468",
        "black",
        font,
        stroke_width=4,
        stroke_fill="white",
    )
    return marked
