"""A plain, slow twin of the causes of errors, written from docs/metrics.md, with Shapely for every area."""

import naive

ROUNDING = 1e-9


def lies_in(shape, other):
    shared = shape.intersection(other).area
    return shared > 0 and shape.area - shared < 0.2 * min(shape.area, other.area - shared) - ROUNDING


def holds(guess, target):
    return guess.intersection(target).area >= target.area / 2 - ROUNDING and target.area > 0


def is_near(guess, target, missed=True):
    return naive.iou(guess, target) >= 0.1 or (missed and (lies_in(guess, target) or lies_in(target, guess)))


class Image:
    """``objects`` and ``found`` are shaped records."""

    def __init__(self, objects, found, tau, *, strict=False, min_score=None, key=None):
        self.tau, self.strict, self.key = tau, strict, key
        self.objects = [target for target in objects if not naive.is_region(target)]
        self.dropped = [guess for guess in found if min_score is not None and guess["score"] < min_score]
        self.found = [guess for guess in found if min_score is None or guess["score"] >= min_score]
        self.right = self._paired(lambda g, p: self.alike(self.objects[g], self.found[p]))
        self.missed = [g for g in range(len(self.objects)) if g not in self.right]
        self.wrong = [
            p
            for p, guess in enumerate(self.found)
            if p not in self.right.values() and not naive.reaches(naive.cover(objects, guess), tau)
        ]
        self.crossed = self._paired(lambda g, p: g in self.missed and p in self.wrong)

    def fits(self, target, guess):
        return naive.reaches(naive.iou(target["shape"], guess["shape"]), self.tau, self.strict)

    def alike(self, target, guess):
        return target["label"] == guess["label"] and target.get(self.key) == guess.get(self.key)

    def of_its_class(self, record, others):
        return [other for other in others if other["label"] == record["label"]]

    def false_alarm(self, p):
        guess = self.found[p]
        for g, own in self.crossed.items():
            if own == p:
                return self._crossing(g, p)
        fitted = [target for target in self.objects if self.fits(target, guess)]
        if any(self.alike(target, guess) for target in fitted):
            return "duplicate"
        if fitted:
            return "misread" if self.of_its_class(guess, fitted) else "wrong_class"
        if self._spans(guess):
            return "spanning"
        shape = guess["shape"]
        near = [
            target["shape"]
            for g, target in enumerate(self.objects)
            if target["label"] == guess["label"] and is_near(shape, target["shape"], g in self.missed)
        ]
        best = max((naive.iou(shape, other) for other in near), default=0)
        nearest = [other for other in near if naive.iou(shape, other) == best]
        if any(lies_in(shape, other) for other in nearest):
            return "inside"
        if any(lies_in(other, shape) for other in nearest):
            return "around"
        return "loosely_placed" if near else "background"

    def miss(self, g):
        target, shape = self.objects[g], self.objects[g]["shape"]
        if g in self.crossed:
            return self._crossing(g, self.crossed[g])
        if any(self.alike(target, guess) and self.fits(target, guess) for guess in self.dropped):
            return "below_min_score"
        own = self.of_its_class(target, self.found)
        if any(self.fits(target, guess) for guess in (*own, *(self.found[p] for p in self.wrong))):
            return "taken"
        if any(holds(guess["shape"], shape) and self._spans(guess) for guess in own):
            return "merged"
        stray = [guess["shape"] for guess in own if not any(self.fits(other, guess) for other in self.objects)]
        if sum(lies_in(part, shape) for part in stray) > 1:
            return "split"
        return "loosely_found" if any(is_near(part, shape) for part in stray) else "unseen"

    def cells(self):
        """A true and a predicted class for each count of the confusion matrix."""
        pairs = self.right | {g: p for g, p in self.crossed.items() if self._crossing(g, p) == "wrong_class"}
        return [
            *((self.objects[g]["label"], self.found[p]["label"]) for g, p in pairs.items()),
            *((self.objects[g]["label"], "background") for g in self.missed if g not in pairs),
            *(("background", self.found[p]["label"]) for p in self.wrong if p not in pairs.values()),
        ]

    def _crossing(self, g, p):
        return "misread" if self.objects[g]["label"] == self.found[p]["label"] else "wrong_class"

    def _spans(self, guess):
        return sum(holds(guess["shape"], target["shape"]) for target in self.of_its_class(guess, self.objects)) > 1

    def _paired(self, may_pair):
        pairs = [
            (naive.iou(target["shape"], guess["shape"]), g, p)
            for g, target in enumerate(self.objects)
            for p, guess in enumerate(self.found)
            if self.fits(target, guess) and may_pair(g, p)
        ]
        return {g: p for _, g, p in naive.greedy(self.objects, self.found, pairs)}
