"""Points as people save them in text."""

import numpy as np
import pytest
from harness import assert_same_fields, attempt, info, read, refused

WANT = {"x": [5648349.895, -0.5], "y": [2, 1e-3], "z": [3.25, 6], "intensity": [10, 20]}
ROWS = "5648349.895,2,3.25,10\n-.5,1e-3,+6.,20\n"
CLEAN = "x,y,z,intensity\n" + ROWS


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        ROWS,
        CLEAN.rstrip(),
        CLEAN.upper(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,\n  \n"),
        CLEAN.replace(",", " , "),
        *(text.replace(",", separator) for text in (CLEAN, ROWS) for separator in (";", "\t", " ", "  \t ", "|")),
        *(text.replace(",", separator).replace(".", ",") for text in (CLEAN, ROWS) for separator in ";\t "),
        '"x","y","z","intensity"\n"5648349,895","2","3,25","10"\n"-0,5","0,001","6","20"\n',
        "Scan 12 of 2024, exported at 10:30\n\n" + CLEAN,
        "North yard\n" + ROWS,
        "sep=,\n" + CLEAN,
        "2024 03 survey\n" + CLEAN,
        "2024 03 survey\n" + ROWS,
        "Four words of title\n" + ROWS.replace(",", " "),
        "# x y z intensity in the site grid\n" + ROWS.replace(",", " "),
        "0,1,2,3\n" + ROWS,
        "x,y,z,intensity\n---,---,---,---\n" + ROWS,
        ",0,1,2,3\n0," + ROWS.replace("\n", "\n1,", 1),
        "id,x,y,z,i\n#1," + ROWS.replace("\n", "\n# note\n#2,", 1),
        'note,x,y,z,i\n5" pipe,' + ROWS.replace("\n", "\nkerb,", 1),
        "x,y,z,i,code\n" + ROWS.replace("10\n", "10,\n").replace("20\n", "20,12a\n"),
        "Point ID\tX coord\tY coord\tZ coord\ti\nA\t" + ROWS.replace(",", "\t").replace("\n", "\nB\t", 1),
        "2\n" + ROWS,
        "# x y z intensity\n# more\n" + ROWS + "# end\n",
        "//X,Y,Z,Scalar_Intensity\n2\n" + ROWS,
        "x,y,z,intensity\nm,m,m,-\n" + ROWS,
        "X (m) Y (m) Z (m) Intensity\n" + ROWS.replace(",", " "),
        "Easting [m],Northing [m],Elevation,Reflectance\n" + ROWS,
        'name,x,y,note,z,i\nA,5648349.895,2,"one, two",3.25,10\nB 2,-0.5,0.001,,6,20\n',
    ],
)
def test_the_same_points_however_they_are_saved(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert_same_fields(read(tmp_path / "a.csv", tmp_path), WANT)


def test_utf16_and_other_column_orders(tmp_path):
    (tmp_path / "a.txt").write_text("Z\tid\tY\tX\n1\t0\t2\t3\n1\t1700000000123456789\t2\t3\n", "utf-16")
    got = {name: values.tolist() for name, values in read(tmp_path / "a.txt", tmp_path).items()}
    assert got == {"z": [1, 1], "id": [0, 1700000000123456789], "y": [2, 2], "x": [3, 3]}
    (tmp_path / "a.txt").write_text("a b c d\n1 2 3 4\n")
    assert_same_fields(read(tmp_path / "a.txt", tmp_path, "--fields", "_,y,x,z"), {"y": [2], "x": [3], "z": [4]})


def test_only_four_columns_imply_an_intensity(tmp_path):
    (tmp_path / "a.xyz").write_text("1 2 3 255 0 0\n")
    assert list(read(tmp_path / "a.xyz", tmp_path)) == ["x", "y", "z", "column4", "column5", "column6"]
    (tmp_path / "a.pts").write_text("1\n1 2 3 -900 255 0 0\n1\n4 5 6 7 8 9 10\n")
    assert list(read(tmp_path / "a.pts", tmp_path)["intensity"]) == [-900, 7]


@pytest.mark.parametrize(
    ("text", "points", "holes"), [("", 0, 0), ("x,y,z\n", 0, 0), ("1,2,3\n,2,3\n1,2,\nNaN,1,-inf", 1, 3)]
)
def test_empty_files_and_cells(tmp_path, text, points, holes):
    (tmp_path / "a.csv").write_text(text)
    about = info(tmp_path / "a.csv")
    assert (about["points"], about["non_finite"]) == (points, holes)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", CLEAN + "1,2\n", "line 4: has 2 values, expected 4"),
        ("a.csv", CLEAN + "1,5,2,5,3,5,4\n", "line 4: has more than the 4 values"),
        ("a.csv", CLEAN + "Total,1,2,3\n", 'line 4: x: got "Total"'),
        ("a.csv", "x,y,z\n#N/A,2,3\n", 'line 2: x: got "#N/A"'),
        ("a.csv", "x,y,z\n1O.5,2,3\n1,2,3\n", 'line 2: x: got "1O.5"'),
        ("a.csv", "x,y,z\nmm,mm,mm\n1,2,3\n", "in metres"),
        ("a.xyz", "# x[mm] y[mm] z[mm]\n1 2 3\n", "in metres"),
        ("a.xyz", "# time px py pz\n1 2 3 4\n", "--fields"),
        ("a.xyz", "# time stamp x y z\n1 2 3 4\n", "--fields"),
        ("a.csv", "Point,Easting (ft),Northing (ft),Elevation (ft),Code\n1,2,3,4,\n", "in metres"),
        ("a.csv", "id,a,b,c\n-,m,m,m\n1,2,3,4\n", "--fields"),
        ("a.xyz", "1 oops 3\n4 5 6\n", 'line 1: y: got "oops"'),
        ("a.csv", "id,lat,lon,alt\n" + ROWS, "--fields"),
        ("a.csv", "x (mm),y (mm),z (mm)\n1,2,3\n", "in metres"),
        ("a.csv", "x,y,z,X\n1,2,3,4\n", "twice"),
        ("a.tsv", "1.5\t2\t3\n1,234\t2\t3\n", "line 2 has a comma"),
        ("a.txt", "Dear reader,\nno points here.\n", "no line of coordinates"),
        ("a.txt", "\0\1\2", "binary"),
        ("a.pts", "3\n1 2 3\n", "says 3 points, but 1 follow"),
    ],
)
def test_ambiguous_and_damaged_text(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    refused("info", tmp_path / name, naming=[name, cause])


def test_a_large_file_is_parsed_exactly_and_its_faults_are_located(tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(0, 1, (40000, 3)) * 10.0 ** random.integers(-9, 12, (40000, 3))
    lines = [
        f"{x!r} {y:.18e} {z:.{index % 30}f}\n" + "\n" * (index % 99 == 0)
        for index, (x, y, z) in enumerate(values.tolist())
    ]
    lines += ["9007199254740993 9007199254740995 4.9e-324\n", "1e400 9223372036854776833 0.500000000000000167\n"]
    (tmp_path / "a.xyz").write_text("".join(lines))
    want = np.array([[float(word) for word in line.split()] for line in lines])
    assert_same_fields(read(tmp_path / "a.xyz", tmp_path), dict(zip("xyz", want.T, strict=True)))
    (tmp_path / "a.xyz").write_text("".join(lines) + "1 2 3x\n")
    assert f"line {''.join(lines).count(chr(10)) + 1}: z" in attempt("info", tmp_path / "a.xyz").stderr
