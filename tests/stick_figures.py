"""COCO files of poses that are hard on purpose."""

import numpy as np

WIDTH, HEIGHT = 400, 320


def hard_poses(seed, points=17, *, boxes=False, classes=1, crowds=True):
    """Tied scores, OKS on a threshold, areas at a limit, people with no labelled point, and images over the cap."""
    rng, objects, results = np.random.default_rng(seed), [], []
    for image in range(1, 7):
        for _ in range(rng.integers(1, 5)):
            place = {"image_id": image, "category_id": int(rng.integers(classes)) + 1}
            corner, size = rng.integers(1, 150, 2), rng.integers(20, 160, 2)
            joints = corner + (size * rng.random((points, 2))).round()
            seen = rng.choice([0, 1, 2], points, p=[0.3, 0.2, 0.5]) * (rng.random() < 0.85)
            area = rng.choice([size.prod() * 0.4, 32**2, 96**2], p=[0.7, 0.15, 0.15])
            box = np.hstack([corner, size]).tolist()
            facts = {"id": len(objects) + 1, "bbox": box, "area": float(area), "num_keypoints": int((seen > 0).sum())}
            facts |= {"keypoints": np.c_[joints * (seen > 0)[:, None], seen].ravel().tolist()}
            objects += [place | facts | {"iscrowd": int(crowds and rng.random() < 0.1)}] * (image != 5)
            for _ in range(rng.choice([0, 1, 2, 3, 22], p=[0.1, 0.4, 0.3, 0.15, 0.05]) * (image != 6)):
                moved = joints + rng.normal(0, rng.choice([0, 0.02, 0.06]), (points, 2)) * size
                found = np.c_[moved, np.ones(points)] * (rng.random((points, 1)) > rng.choice([0, 0, 0.3]))
                score = float(rng.choice([0.5, 0.9, rng.random()]))
                results.append(
                    place | {"keypoints": found.ravel().tolist(), "score": score} | ({"bbox": box} if boxes else {})
                )
    images = [{"id": k, "file_name": f"{k}.jpg", "width": WIDTH, "height": HEIGHT} for k in range(1, 7)]
    categories = [{"id": k + 1, "name": f"kind {k}"} for k in range(classes)]
    return {"info": {}, "images": images, "categories": categories, "annotations": objects}, results


def columns_of(records, image, points=17):
    """One image's, as torchvision has them."""
    own = [record for record in records if record["image_id"] == image]
    columns = {"keypoints": np.array([record["keypoints"] for record in own], float).reshape(-1, points, 3)}
    for ours, theirs in (("labels", "category_id"), ("scores", "score"), ("area", "area"), ("iscrowd", "iscrowd")):
        columns |= {ours: np.array([record[theirs] for record in own])} if theirs in records[0] else {}
    if "bbox" in records[0]:
        columns["boxes"] = np.array([record["bbox"] for record in own], float).reshape(-1, 4)
        columns["boxes"][:, 2:] += columns["boxes"][:, :2]
    return columns


def eight_figures(result):
    """Those of pycocotools' ten that a result has."""
    names = "ap", "ap50", "ap75", "ap_medium", "ap_large", "ar20", "ar_medium", "ar_large"
    return np.nan_to_num([getattr(result.coco, name) for name in names], nan=-1).tolist()


def eight_of(run):
    return np.delete(run.stats, [6, 7]).tolist()


BENT = (100, 100), (100, 300), (300, 300)


def bent(**fields):
    return {"image_id": 1, "category_id": 1, "keypoints": [number for point in BENT for number in (*point, 2)]} | fields


def bent_truth(*, skeletons=True, **fields):
    """One pose in the shape of an L, in an image that overlays do not scale. Class 2 joins its ends instead."""
    names, limbs = ["<b>top</b>", "$\\knee$", "</script>"], ([[1, 2], [2, 3]], [[1, 3]])
    facts = [{"keypoints": names, "skeleton": own} if skeletons else {} for own in limbs]
    return {
        "images": [{"id": 1, "file_name": "a.png", "width": 640, "height": 400}],
        "categories": [{"id": k, "name": f"kind {k}"} | own for k, own in enumerate(facts, start=1)],
        "annotations": [bent(id=1, bbox=[50, 50, 300, 300], area=40_000) | fields],
    }
