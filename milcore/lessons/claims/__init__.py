"""What the two papers claim, each with an experiment on the samples at the default settings."""

from milcore.lessons.claims.experiments import (
    AccuracyClaim,
    ConvergenceClaim,
    PaperClaim,
    SpeedClaim,
    ThresholdClaim,
)

_IMAGES_AND_MOLECULES = ("scenes", "flowers", "musk1", "elephant")
_ASSUMPTIONS = ("standard", "generalised", "hybrid", "musk1", "elephant")

CLAIMS: dict[str, PaperClaim] = {
    claim.name: claim
    for claim in (
        AccuracyClaim(
            "distance",
            "M3I",
            "Class-to-bag is more accurate",
            "A distance from a class to a bag reflects the label better than one between two bags.",
            "M3I meets Citation-kNN, which compares bags with bags. C2B is the distance from a "
            "class with nothing learned.",
            _IMAGES_AND_MOLECULES,
            "m3i",
            ("citation-knn",),
            beside=("c2b",),
        ),
        SpeedClaim(
            "speed",
            "M3I",
            "Class-to-bag is cheaper",
            "Distances between bags cost a great deal. A new bag needs only one per class.",
            "Each method is timed as it trains, and as it classifies new bags.",
            _IMAGES_AND_MOLECULES,
        ),
        AccuracyClaim(
            "variants",
            "M3I",
            "Both learned parts help",
            "A metric per class and a significance per instance each make the distance better.",
            "M3I meets the paper's three lesser variants: C2B-SC learns significance only, C2B-M "
            "the metrics only, and C2B nothing.",
            ("scenes", "musk1", "elephant"),
            "m3i",
            ("c2b-sc", "c2b-m", "c2b"),
        ),
        AccuracyClaim(
            "formulation",
            "M3I",
            "It works as printed",
            "Summed distances and a freely learned metric, as in the paper's equations, will do.",
            "The equations as printed meet our balanced formulation, which averages the distances "
            "and regularises the metric towards Euclidean. The printed ones are slow to solve, "
            "so this runs on the generated points.",
            ("standard", "generalised", "hybrid"),
            "m3i-paper",
            ("m3i",),
            no_worse=True,
        ),
        ThresholdClaim(
            "threshold",
            "M3I",
            "The mean is the threshold",
            "With several labels, a bag has a class if it is nearer to it than that class's "
            "training bags are on average.",
            "One trained model decides twice: by the paper's threshold, and by ours.",
            ("scenes-multilabel",),
        ),
        AccuracyClaim(
            "concepts",
            "MILMPC",
            "Multiple points beat one",
            "A concept made of similar instances, one from each positive bag, says more than a "
            "single instance does.",
            "The same concepts are selected for both, and then either kept whole or cut down to "
            "the instance that each grew from.",
            _ASSUMPTIONS,
            "milmpc",
            ("milmpc-single",),
        ),
        AccuracyClaim(
            "assumptions",
            "MILMPC",
            "It suits all three assumptions",
            "One framework does better than methods built on a single assumption, on standard, "
            "generalised and hybrid problems alike.",
            "The generated points follow each assumption exactly. The paper counts MUSK as "
            "standard, and Elephant as hybrid.",
            _ASSUMPTIONS,
            "milmpc",
            ("miles", "mi-svm", "citation-knn"),
        ),
        ConvergenceClaim(
            "convergence",
            "MILMPC",
            "Selection stops by itself",
            "The set of concepts stops growing while it is smaller than the positive instances.",
            "Selection runs with no limit until no candidate has a new member, which is how we "
            "read the paper's rule. It runs again with our floor, under which a candidate needs a "
            "share of new members.",
            _ASSUMPTIONS,
        ),
    )
}
