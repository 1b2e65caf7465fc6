"""Small files of the labelling tools, and exact shapes to compare them with."""

import shapely
from scene import HEIGHT, WIDTH
from shapely import affinity

DISC = shapely.Point(0, 0).buffer(1, quad_segs=4096)
RECTANGLE = shapely.box(20, 10, 80, 50)


def ellipse(x, y, across, down, degrees=0):
    return affinity.translate(affinity.rotate(affinity.scale(DISC, across, down), degrees), x, y)


def labelme(*shapes, **fields):
    listed = [{"label": "cat", "shape_type": kind, "points": points, **more} for kind, points, more in shapes]
    return {"shapes": listed, "imagePath": "a.jpg", "imageWidth": WIDTH, "imageHeight": HEIGHT, **fields}


def cvat(shapes):
    return f'<annotations><image name="a.jpg" width="{WIDTH}" height="{HEIGHT}">{shapes}</image></annotations>'


def studio(*results, image="a.jpg", **fields):
    return [{"data": {"image": image}, "annotations": [{"result": list(results)}], **fields}]


def geojson(*geometries, **properties):
    features = [{"type": "Feature", "geometry": geometry, "properties": properties} for geometry in geometries]
    return {"type": "FeatureCollection", "features": features}
