"""PyKEEN's data and metrics, OGB's data sets, and scores from any outside model."""

import os

import linkwise
import numpy
import pytest
import torch
from linkwise import bridges, errors
from ogb_sets import ENTITIES, FIRSTS, write_ogb_set
from pykeen.datasets import Kinships, Nations
from pykeen.evaluation import RankBasedEvaluator
from pykeen.pipeline import pipeline
from pykeen.triples import CoreTriplesFactory

THEIR_NAMES = {
    "mrr": "inverse_harmonic_mean_rank",
    "mr": "arithmetic_mean_rank",
    "hits@1": "hits_at_1",
    "hits@3": "hits_at_3",
    "hits@10": "hits_at_10",
}
TIES = ("optimistic", "realistic", "pessimistic")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("dataset", "kind", "inverses"), [(Nations, "DistMult", False), (Kinships, "TransE", True)])
def test_a_pykeen_model_gets_pykeens_metrics_under_every_tie_rule(dataset, kind, inverses):
    data = dataset(create_inverse_triples=inverses)
    model = pipeline(
        dataset=data, model=kind, model_kwargs={"embedding_dim": 8}, epochs=3, random_seed=0, device="cpu"
    ).model
    graph, others = bridges.from_pykeen(data), [data.training.mapped_triples, data.validation.mapped_triples]
    for is_rounded in (False, True):
        if is_rounded:
            # Halves make exact sums, and many ties.
            with torch.no_grad():
                for weights in model.parameters():
                    weights.copy_((2 * weights).round() / 2)
        theirs = RankBasedEvaluator().evaluate(
            model, data.testing.mapped_triples, additional_filter_triples=others, batch_size=256
        )
        ours = {ties: bridges.evaluate_pykeen(model, data.training, graph, ties=ties, by="side") for ties in TIES}
        for ties, result in ours.items():
            for side, metrics in [("both", result), *((group["side"], group) for group in result.by("side"))]:
                expected = {name: theirs.get_metric(f"{side}.{ties}.{their}") for name, their in THEIR_NAMES.items()}
                assert {name: metrics[name] for name in THEIR_NAMES} == pytest.approx(expected, rel=1e-6)
    assert ours["optimistic"]["mr"] < ours["realistic"]["mr"] < ours["pessimistic"]["mr"]
    assert 0 < bridges.evaluate_pykeen(model, data.training, graph, false_triples="sample")["auroc"] < 1


def test_triples_go_to_pykeen_and_back(graph):
    train, valid, test = bridges.to_pykeen(graph, create_inverse_triples=True)
    assert train.create_inverse_triples and train.entity_to_id == test.entity_to_id
    again = bridges.from_pykeen(train, valid=valid, test=test)
    assert all(sorted(again.triples(split).rows) == sorted(graph.triples(split).rows) for split in ("train", "test"))


def test_pykeen_gets_separate_sets_of_ids_as_separate_entities():
    train, _, _ = bridges.to_pykeen(linkwise.Graph([(1, 1)], id_sets=("user", "film")))
    assert train.triples.tolist() == [["user:1", "edge", "film:1"]]


def test_an_entity_in_no_triple_stays_a_rival():
    factory = CoreTriplesFactory.create(torch.tensor([[0, 0, 2]]), num_entities=4, num_relations=1)
    assert sorted(bridges.from_pykeen(factory).entities) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("options", [{}, {"false_triples": "sample"}, {"task": "relation"}])
def test_an_outside_model_in_its_own_numbering_is_ranked_as_ours_is(graph, model, options):
    entities, relations = ["stranger", *sorted(graph.entities)], sorted(graph.relations)

    def scores(queries):
        assert len(queries.sources) <= 16
        rivals = [range(1, len(entities))] * len(queries.sources) if queries.candidates is None else queries.candidates
        asked = zip(queries.sources, queries.relations, rivals, strict=True)
        triples = [
            (entities[source], relations[relation], entities[one]) for source, relation, row in asked for one in row
        ]
        triples = triples if queries.side == "tail" else [triple[::-1] for triple in triples]
        found = numpy.reshape(model.score(graph, triples, side=queries.side)["score"], (len(queries.sources), -1))
        return numpy.pad(found, [(0, 0), (queries.candidates is None, 0)], constant_values=99)

    outside = linkwise.evaluate_scores(graph, scores, entities=entities, relations=relations, batch_size=16, **options)
    own = model.evaluate(graph, **options)
    assert outside.ranks["rank"] == own.ranks["rank"] and outside.get("auroc") == own.get("auroc")


def test_double_precision_makes_no_false_ties(graph):
    order = numpy.random.default_rng(0).permutation(len(graph.entities))

    def ranks(row):
        return linkwise.evaluate_scores(graph, lambda queries: [row] * len(queries.sources)).ranks["rank"]

    assert ranks(1 - 1e-13 * order) == ranks(-order)


def test_bad_outside_scores_are_refused(graph):
    def of(value):
        return lambda queries: numpy.full((len(queries.sources), len(graph.entities)), value)

    with pytest.raises(errors.NotFiniteError, match="NaN"):
        linkwise.evaluate_scores(graph, of(numpy.nan))
    with pytest.raises(errors.UnsuitableError, match="shape"):
        linkwise.evaluate_scores(graph, lambda queries: numpy.zeros(3))
    with pytest.raises(errors.UnsuitableError, match="entities lacks"):
        linkwise.evaluate_scores(graph, of(0), entities=["p1"])
    with pytest.raises(ZeroDivisionError):
        linkwise.evaluate_scores(graph, lambda queries: 1 / 0)


@pytest.mark.parametrize("name", ["ogbl-wikikg2", "ogbl-biokg"])
def test_an_ogb_folder_ranks_as_ogb_does(tmp_path, name):
    from ogb.linkproppred import Evaluator, LinkPropPredDataset

    test = write_ogb_set(tmp_path, name)["test"]
    graph = linkwise.Graph(bridges.from_ogb(LinkPropPredDataset(name, root=tmp_path), tmp_path / "ogb"))
    assert sorted(map(int, graph.entities)) == list(range(ENTITIES))
    worth = numpy.random.default_rng(0).integers(0, 20, ENTITIES)
    result = linkwise.evaluate_scores(graph, lambda queries: worth[queries.candidates], entities=range(ENTITIES))
    theirs = []
    for side in ("head", "tail"):
        first = numpy.array([FIRSTS[kind] for kind in test.get(f"{side}_type", ["drug"])])
        answers, rivals = worth[test[side] + first], worth[test[f"{side}_neg"] + first[:, None]]
        scores = {"y_pred_pos": torch.tensor(answers), "y_pred_neg": torch.tensor(rivals)}
        theirs += Evaluator(name).eval(scores)["mrr_list"].tolist()
    assert (result["fixed_negatives"], result["queries"]) == (test["head_neg"].shape[1], len(theirs))
    assert result["mrr"] == pytest.approx(numpy.mean(theirs))
    assert "fixed_negatives" not in linkwise.load("degree").evaluate(graph, all_entities=True)


def test_plain_ogb_graphs_keep_their_negatives(tmp_path):
    degree = linkwise.load("degree")
    for name in ("ogbl-citation2", "ogbl-ddi"):
        write_ogb_set(tmp_path, name)
    citations = bridges.from_ogb("ogbl-citation2", tmp_path / "citations", root=tmp_path)
    assert degree.evaluate(citations, side="tail")["fixed_negatives"] == 20
    # The second time, `ogb` loads the graph from a pickle of its own.
    for folder in ("drugs", "again"):
        drugs = bridges.from_ogb("ogbl-ddi", tmp_path / folder, root=tmp_path)
        assert degree.evaluate(drugs, false_triples=drugs / "test-negatives.tsv")["false_triples"] == 50
    with pytest.raises(errors.FileError, match="not empty"):
        bridges.from_ogb("ogbl-ddi", drugs, root=tmp_path)


def test_nothing_in_ogbs_pickles_is_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    write_ogb_set(tmp_path, "ogbl-ddi")
    torch.save({"edge": MakesAFolder()}, tmp_path / "ogbl_ddi/split/target/test.pt")
    usual = torch.load
    with pytest.raises(errors.DataError, match="mkdir, which is not data"):
        bridges.from_ogb("ogbl-ddi", tmp_path / "drugs", root=tmp_path)
    assert os.listdir(tmp_path) == ["ogbl_ddi"] and torch.load is usual


def test_a_failed_conversion_leaves_nothing(tmp_path):
    write_ogb_set(tmp_path, "ogbl-ddi")
    torch.save({"pairs": numpy.zeros(2)}, tmp_path / "ogbl_ddi/split/target/test.pt")
    with pytest.raises(errors.DataError, match="none of head"):
        bridges.from_ogb("ogbl-ddi", tmp_path / "drugs", root=tmp_path)
    assert os.listdir(tmp_path) == ["ogbl_ddi"]
