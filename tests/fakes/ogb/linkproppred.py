"""Small random data in the layouts of OGB's link data sets, which are too large for a test to download."""

import numpy


class LinkPropPredDataset:
    entities = 100
    firsts = {"drug": 0, "protein": 40}

    def __init__(self, name):
        self.name = name

    def __getitem__(self, index):
        return {"num_nodes_dict": {"drug": 40, "protein": 60}} if self.name == "ogbl-biokg" else {"num_nodes": 100}

    def get_edge_split(self):
        random = numpy.random.default_rng(0)
        limit = 40 if self.name == "ogbl-biokg" else self.entities
        pairs = numpy.stack(numpy.divmod(random.permutation(limit * limit), limit), 1)
        splits = {}
        for name, (head, tail) in {
            "train": pairs[:900].T,
            "valid": pairs[900:950].T,
            "test": pairs[950:1000].T,
        }.items():
            head_neg, tail_neg = random.integers(0, limit, (2, len(head), 20))
            if self.name == "ogbl-ddi":
                split = {"edge": numpy.stack([head, tail], 1), "edge_neg": pairs[1000:1050]}
            elif self.name == "ogbl-citation2":
                split = {"source_node": head, "target_node": tail, "target_node_neg": tail_neg}
            else:
                split = {"head": head, "relation": head % 3, "tail": tail, "head_neg": head_neg, "tail_neg": tail_neg}
            if self.name == "ogbl-biokg":
                split |= {
                    f"{side}_type": list(random.choice(list(self.firsts), len(head))) for side in ("head", "tail")
                }
            splits[name] = {key: value for key, value in split.items() if name != "train" or not key.endswith("_neg")}
        return splits
