import re
from pathlib import Path

import numpy as np
import pytest

import hopfield_analog as ha
from hopfield_analog.files.city_lists import read_cities

TSPLIB = Path(__file__).parents[3] / "shared/data/tsplib"
TRIANGLE = [[0, 3, 5], [3, 0, 4], [5, 4, 0]]
HEAD = "NAME : three\nTYPE: TSP\nDIMENSION : 3\n"
PLANE = HEAD + "EDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3.2 0\n3 3 4\nEOF\n"


def explicit(layout, numbers):
    return f"{HEAD}EDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{numbers}\n"


def read(tmp_path, text):
    (tmp_path / "cities.txt").write_bytes(text.encode())
    return read_cities(tmp_path / "cities.txt")


@pytest.mark.parametrize(
    "text",
    [
        "0 0\n3 0\n3 4\n",
        "1 0 0\n2 3 0\n3 3 4\n",
        "Aarau,0,0\nBern,3,0\nChur,3,4\n",
        "y (km);town;people;x (km)\r\n0;A;7;0\r\n0;B;8;3,0\r\n4;C;9;3\r\n",
        PLANE,
        "\ufeff" + PLANE.lower().replace("\n", " \r\n\r\n"),
        PLANE.replace("1 0 0\n2 3.2 0\n", "2 3.2 0\n1 0 0\n"),
        explicit("FULL_MATRIX", "9999 3 5 3\n9999 4 5 4 9999"),
        explicit("UPPER_ROW", "3 5\n4"),
        explicit("LOWER_COL", "3 5 4"),
        explicit("LOWER_DIAG_ROW", "0 3 0 5 4 0"),
        explicit("UPPER_DIAG_ROW", "0 3 5 0 4 0"),
    ],
)
def test_each_way_of_writing_gives_the_same_distances(tmp_path, text):
    assert read(tmp_path, text).distances.tolist() == TRIANGLE


def test_latitudes_and_longitudes_give_great_circles_in_km(tmp_path):
    distances = read(tmp_path, "Lon,Lat\n0,0\n90,0\n12,90\n").distances
    np.testing.assert_allclose(distances, 10_007.5 * (1 - np.eye(3)), rtol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 0\n3 oops\n3 4\n", ":2: column 2"),
        ("0 0\n3 0 1\n3 4\n", ":2: this line has 3 values"),
        ("0 0\n3\n3 4\n", ":2: column 2"),
        ("5 0 0\n2 3 0\n9 3 4\n", ":1: this line has 3 values"),
        ("lat,lon\n0,0\n100,0\n0,9\n", ":3: .* no latitude"),
        (PLANE.replace("3.2", "x"), ":7: 'x' is not a number"),
        (PLANE.replace("3.2 0", "3.2"), ":7: this line has 2 values"),
        (PLANE.replace("2 3.2", "1 3.2"), ":7: city 1 is given twice"),
        (PLANE.replace("2 3.2", "4 3.2"), ":7: there is no city 4"),
        (PLANE.replace("3 3 4\n", ""), ":5: city 3 of 3 is missing"),
        (PLANE.replace("EUC_2D", "XRAY1"), ":4: EDGE_WEIGHT_TYPE 'XRAY1' is not read"),
        (PLANE.replace("TSP", "CVRP"), ":2: TYPE 'CVRP'"),
        (PLANE.replace(": 3", ": 9000"), ":3: 9,000 cities is past the limit"),
        (PLANE.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), ":9: 'FIXED_EDGES_SECTION' is not read"),
        (PLANE.replace("DIMENSION : 3\n", ""), "has no DIMENSION"),
        (explicit("UPPER_ROW", "3 5"), ":6: this section has 2 distances"),
    ],
)
def test_a_malformed_file_names_its_line(tmp_path, text, message):
    with pytest.raises(ha.InputError, match=message):
        read(tmp_path, text)


@pytest.mark.skipif(not TSPLIB.is_dir(), reason="needs the public data")
@pytest.mark.parametrize(
    ("name", "optimum"),
    [("ulysses16", 6859), ("bayg29", 1610), ("att48", 10628), ("eil51", 426), ("berlin52", 7542)],
)
def test_the_published_tours_have_their_published_lengths(name, optimum):
    listed = (TSPLIB / f"{name}.opt.tour").read_text().partition("TOUR_SECTION")[2].partition("-1")[0]
    tour = np.array(re.findall(r"\d+", listed), int) - 1
    assert read_cities(TSPLIB / f"{name}.tsp").distances[tour, np.roll(tour, 1)].sum() == optimum
