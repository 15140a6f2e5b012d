"""Oxford's average precision, by walking down the whole list as its protocol describes."""


def walked_ap(ranking, good, junk):
    area, hits, seen, precision_before = 0.0, 0, 0, 1.0
    for image in ranking:
        if image in junk:
            continue
        seen += 1
        hits += image in good
        precision = hits / seen
        if image in good:
            area += (precision_before + precision) / 2 / len(good)
        precision_before = precision
    return 100 * area
