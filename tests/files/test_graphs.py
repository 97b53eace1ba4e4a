import pytest

import hopfield_analog as ha
from hopfield_analog.files.graphs import read_graph

EDGES = [[1, 2], [2, 3], [1, 3], [3, 4], [2, 4]]


def read(tmp_path, text):
    (tmp_path / "graph.txt").write_bytes(text.encode())
    return read_graph(tmp_path / "graph.txt")


@pytest.mark.parametrize(
    "text",
    [
        "4 5 \n1 2 1\n2 3 1\n1 3 1\n3 4 1\n2 4 1\n",
        "\ufeff# a comment\r\n4\t5\r\n\r\n1\t2\t1\r\n2\t3\t1.0\r\n1\t3\t1\r\n3\t4\t1\r\n2\t4\t1",
        "4,5,\n1,2,1\n2,3,1\n1,3,1\n3,4,1\n2,4,1\n",
        "4 5\n1 2\n2 3\n1 3\n3 4\n2 4\n",
        "1 2\n2 3\n1 3\n3 4\n2 4\n",
        "Weight,note,Source,Target\n1,a,1,2\n1,b,2,3\n1,c,1,3\n1,d,3,4\n1,e,2,4\n",
        ",a,b\n0,1,2\n1,2,3\n2,1,3\n3,3,4\n4,2,4\n",
        "from;to;weight\n1;2;1,0\n2;3;1\n1;3;1\n3;4;1\n2;4;1\n",
    ],
)
def test_each_way_of_writing_gives_the_same_graph(tmp_path, text):
    graph = read(tmp_path, text)
    assert (graph.size, (graph.ends + 1).tolist(), graph.weights.tolist()) == (4, EDGES, [1] * 5)


def test_the_first_line_may_add_nodes_without_edges(tmp_path):
    assert read(tmp_path, "9 1\n1 2 -3\n").size == 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 3\n1 2 1\n2 3 1\n", ":1: this line counts 3 edges, but 2 follow"),
        ("3 2\n1 2 1\n\n2 4 1\n", ":4: there is no node 4"),
        ("3 2\n0 2 1\n2 3 1\n", ":2: there is no node 0"),
        ("3 2\n1 2.5 1\n2 3 1\n", ":2: there is no node 2.5"),
        ("3 2\n1 2 1\n2 x 1\n", ":3: column 2"),
        ("3 2\n1 2 1\n2 3 nan\n", ":3: column 3"),
        ("3 3\n1 2 1\n2 3\n1 3 1\n", ":3: column 3"),
        ("3 2\n1 2 1\n2 3 1 7\n", ":3: this line has 4 values"),
        ("1e9 1\n1 2 1\n", ":1: 1e.09 nodes"),
        ("1 2\n2 3\n2 1\n", ":3: nodes 2 and 1 are joined already"),
        ("3 2\n1 2\n1 3\n", ":1: this line may be an edge"),
        ("", "no rows of numbers"),
    ],
)
def test_a_malformed_file_names_its_line(tmp_path, text, message):
    with pytest.raises(ha.InputError, match=message):
        read(tmp_path, text)


def test_a_bad_edge_in_a_spec_names_its_place():
    with pytest.raises(ha.InputError, match=r"network.graph\[2\]: there is no node 0"):
        ha.load({"network": {"type": "maxcut", "graph": [[1, 2, 0.5], [0, 1]]}})
