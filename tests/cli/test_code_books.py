"""`train --taxonomy` on each layout of a code book, and `inspect --format csv`."""

import csv
import io
import json
import shlex

import pytest
from openpyxl import Workbook

from lithier import LithierError, TextClassifier


@pytest.fixture
def train(lithier, write, tmp_path):
    """Train on a book, given as a path or as text. A name that ends in .xlsx makes a workbook of the text."""

    def call(book, *flags, name="book.csv", fails=False):
        if isinstance(book, str) and name.endswith(".xlsx"):
            workbook = Workbook()
            for row in csv.reader(io.StringIO(book)):
                workbook.active.append([cell or None for cell in row])
            book = tmp_path / name
            workbook.save(book)
        elif isinstance(book, str):
            book = write(name, book)
        result = lithier("train", "--taxonomy", book, "--model", tmp_path / "m", *flags)
        assert bool(result.exit_code) == fails, result.output
        return result

    return call


@pytest.fixture
def inspect(lithier, tmp_path):
    return lambda form="csv": lithier("inspect", tmp_path / "m", "--format", form).stdout


def tree_of(book):
    """Write a book in brief, as `code<parent`."""
    rows = csv.DictReader(io.StringIO(book))
    return "; ".join(f"{row['code']}<{row['parent']}".rstrip("<") for row in rows)


def readings(result):
    """The sets of flags that an error prints, as a shell splits them."""
    return [shlex.split(line) for line in result.stderr.splitlines() if line.startswith("  --")]


def columns(**roles):
    pairs = [f"{role}={name}" for role, names in roles.items() for name in names.split(",")]
    return [word for pair in pairs for word in ("--taxonomy-column", pair)]


BLANK_WORDS = """"Top\nGroup",Unit Group,Group Title,Related Job Titles
1,<blank>,Cooks,<blank>
<blank>,11,Bakers,"~bread maker\n\n~pastry hand"
<blank>,12,Brewers,<blank>
2,<blank>,Smiths,<blank>
<blank>,21,Welders,~arc welder
"""
TWO_ROW_HEADER = """Uma lista,,,

Códigos,,,Denominação
Seção,Classe,Subclasse,
A,,,PLANTAS
,01.11-3,,Cereais
,,0111-3/01,Arroz
,,0111-3/02,Milho
B,,,MINAS
,05.00-3,,Carvão
"""
OVERFLOW = """A list,,,

Major,Broad,Detailed,
29-0000,,,Healers
,29-1210,,Physicians
,,29-1219,Surgeons
,,29-1221,Pediatricians
"""
PADDED_CLASS = """Description,SECTION,Class,Sub Class,Most disaggregated level
FARMS,A,na,na,A
Rice,A,0112,na,01120
Animal care,A,0162,na,01620
Boarding,A,0162,01621,01621
Shearing,A,0162,01629,01629
"""
SPACERS = """ligne,Code,Intitulé
1,,
2,SECTION A,PLANTES
3,,
4,01.1,Cultures
5,01.11Z,Riz
6,,
7,SECTION B,MINES
8,05.1,Houille
"""
STAIRCASE = """A list,,,,

Major Group,,,,
,Minor Group,,,
,,Occupation,,Skill Level
1,Managers,,,
,11,Farm managers,,
,,111,Grain grower,1
,,112,IT,2
2,Trades,,,
,21,Cooks,,
,,211,Baker,3
© The office,,,,
"""
WIDE = """Sector,Sector name,Industry,Industry name
10,Energy,1010,Drilling
10,Energy,1020,Refining
15,Materials,1510,Paper
"""
LAYOUTS = {
    "words for blanks": (BLANK_WORDS, "1; 11<1; 12<1; 2; 21<2"),
    "a header in two rows, and punctuation that hides the prefix": (
        TWO_ROW_HEADER,
        "A; 01.11-3<A; 0111-3/01<01.11-3; 0111-3/02<01.11-3; B; 05.00-3<B",
    ),
    "codes that overflow": (OVERFLOW, "29-0000; 29-1210<29-0000; 29-1219<29-1210; 29-1221<29-1210"),
    "a padded copy of the codes": (PADDED_CLASS, "A; 0112<A; 0162<A; 01621<0162; 01629<0162"),
    "spacers": (SPACERS, "SECTION A; 01.1<SECTION A; 01.11Z<01.1; SECTION B; 05.1<SECTION B"),
    "a staircase": (STAIRCASE, "1; 11<1; 111<11; 112<11; 2; 21<2; 211<21"),
    "a row for each leaf": (WIDE, "10; 1010<10; 1020<10; 15; 1510<15"),
    "columns named for their level": (
        "Level 1,Level 2,Title\n1,,Food\n,7,Bread\n,8,Milk\n2,,Wood\n,9,Logs\n",
        "1; 7<1; 8<1; 2; 9<2",
    ),
    "a code that is repeated on the level below": (
        "Division,Group,Title\n01,,Food\n,011,Bread\n,012,Milk\n02,,Wood\n,02,Wood\n",
        "01; 011<01; 012<01; 02",
    ),
    "a remark among the levels": (
        "Section,Class,Title\nA,,Farms\n,01,Crops\ncontinued,,\n,02,Woods\nB,,Mines\n",
        "A; 01<A; 02<A; B",
    ),
    "level numbers against the digits": (
        "Level,Code,Title\n1,C,Making\n2,CA,Food\n3,10,Bread\n3,101,Cakes\n2,CB,Cloth\n3,13,Yarn\n",
        "C; CA<C; 10<CA; 101<CA; CB<C; 13<CB",
    ),
    "level numbers in steps of two": (
        "hscode,description,level\n01,Animals,2\n0101,Horses,4\n010121,Stallions,6\n0102,Cattle,4\n",
        "01; 0101<01; 010121<0101; 0102<01",
    ),
    "sorted by level": (
        "Level,Code,Title\n1,1,Tools\n1,2,Paints\n2,1.1,Saws\n2,1.11,Awls\n2,2.1,Oils\n3,1.1.1,Bow saws\n",
        "1; 2; 1.1<1; 1.11<1; 2.1<2; 1.1.1<1.1",
    ),
    "sorted by level, with zeros": (
        "Level,Code,Title\n1,100,Boats\n1,200,Carts\n2,110,Canoes\n2,210,Barrows\n",
        "100; 200; 110<100; 210<200",
    ),
    "columns of levels, sorted by level": (
        "Major,Minor,Title\n1,,Food\n2,,Wood\n,11,Bread\n,21,Logs\n",
        "1; 2; 11<1; 21<2",
    ),
    "sorted by title": (
        "Level,Code,Title\n2,11,Bread\n1,1,Food\n2,21,Logs\n1,2,Wood\n",
        "11<1; 1; 21<2; 2",
    ),
    "a level of skill": (
        "Code,Title,Skill level\n111,Cooks,1\n112,Bakers,2\n131,Smiths,2\n",
        "111; 112; 131",
    ),
    "a year and a status": (
        "Year,Status,Trade code,Title\n2022,A,11,Food\n2022,B,21,Wood\n2022,A,31,Iron\n2022,B,41,Wool\n",
        "11; 21; 31; 41",
    ),
    "two ways to write the codes": (
        "ICD code,Dotted,Title\nA001,A00.1,Cholera\nA011,A01.1,Typhoid\n",
        "A001; A011",
    ),
    "an index that numbers its lines under each code": (
        "code,line,title\n11,11-1,Rye\n11,11-2,Oats\n21,21-1,Logs\n21,21-2,Planks\n",
        "11; 21",
    ),
    "notes on the groups, and others on the leaves": (
        "code,title,Members,Entry\n1,Food,Cooks,\n11,Bread,,By trade\n2,Wood,Fellers,\n12,Milk,,At will\n",
        "1; 11<1; 2; 12<1",
    ),
    "paths beside codes": (
        "id,path\n5,Toys\n51,Toys > Drums\n512,Toys > Kites\n7,Lamps > Lanterns\n",
        "5; 51<5; 512<5; Lamps; 7<Lamps",
    ),
    "paths in several columns": (
        "id,Top,Sub\n9,Toys,\n4,Toys,Drums\n6,Toys,Other\n2,Lamps,\n8,Lamps,Other\n",
        "9; 4<9; 6<9; 2; 8<2",
    ),
    "titles with a sign of paths": (
        "code,title\n11,Weight > 5 kg\n21,Weight > 9 kg\n31,Others\n",
        "11; 21; 31",
    ),
    "links for codes, beside an empty column": (
        "uri,notation,label_en\nhttp://a.example/p1,,docks\nhttp://a.example/p17,,bees\n",
        "http://a.example/p1; http://a.example/p17",
    ),
}


@pytest.mark.parametrize("name", ["book.csv", "book.xlsx"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_book_gives_the_tree_that_it_states(train, inspect, layout, name):
    book, tree = LAYOUTS[layout]
    train(book, name=name)
    assert tree_of(inspect()) == tree


def test_train_says_what_it_took(train):
    said = train(OVERFLOW).stdout.splitlines()
    assert said[0].endswith(
        "has 4 codes: 1 at the top and 2 leaves. Its columns: code 'Major', 'Broad', 'Detailed'; "
        "title 'column4'. Parents follow from the levels."
    )
    assert said[1] == (
        "Codes at each level: 1, 1, 2. It is read as with --taxonomy-header-row 3 --parents order."
    )


def test_job_titles_train_and_words_for_blanks_do_not(train, lithier, tmp_path):
    assert "Trained on 6 texts of the book in 3 classes" in train(BLANK_WORDS).stdout
    assert lithier("predict", tmp_path / "m", input="pastry hand").stdout.splitlines()[1].count("Bakers") == 1


def test_each_level_may_have_its_own_titles(train, inspect):
    train(WIDE)
    assert inspect().splitlines()[1:3] == ["10,,Energy", "1010,10,Drilling"]
    train(STAIRCASE)
    assert inspect().splitlines()[2:5] == ["11,1,Farm managers", "111,11,Grain grower", "112,11,IT"]


def test_a_text_file_of_paths_is_not_split_at_commas(train, inspect):
    train(
        "# Version: 1\n4 - Food, Drink\n41 - Food, Drink > Tea\n7 - Food, Drink > Tea > Green\n8 - Toys\n",
        name="a.txt",
    )
    assert inspect() == 'code,parent,title\n4,,"Food, Drink"\n41,4,Tea\n7,41,Green\n8,,Toys\n'
    train("Toys\nToys > Drums\nLamps > Lanterns\n", name="a.txt")
    assert tree_of(inspect()) == "Toys; Toys > Drums<Toys; Lamps; Lamps > Lanterns<Lamps"


@pytest.mark.parametrize(
    ("book", "trees"),
    [
        (
            "code,title\n300,Other carts\n310,Other barrows\n311,Garden barrows\n320,Sledges\n",
            {"zeros": "300; 310<300; 311<310; 320<300", "none": "300; 310; 311; 320"},
        ),
        (
            "code,title\n2,Tools\n2.1,Saws\n2.2,Awls\n2.11,Files\n",
            {"prefix": "2; 2.1<2; 2.2<2; 2.11<2.1", "segments": "2; 2.1<2; 2.2<2; 2.11<2"},
        ),
        (
            "code,title\nQ,Science\nQA,Sums\nQB,Stars\nR,Medicine\nRA,Health\n",
            {"prefix": "Q; QA<Q; QB<Q; R; RA<R", "none": "Q; QA; QB; R; RA"},
        ),
        (
            "level,code,title\n1,1,Food\n2,11,Bread\n1,2,Wood\n2,21,Logs\n2,12,Milk\n",
            {
                "order": "1; 11<1; 2; 21<2; 12<2",
                "prefix": "1; 11<1; 2; 21<2; 12<1",
                "none": "1; 11; 2; 21; 12",
            },
        ),
        (
            "code,title,level\n111,Cooks,1\n112,Bakers,2\n131,Smiths,1\n",
            {"order": "111; 112<111; 131", "none": "111; 112; 131"},
        ),
        ("level,code,title\n1,A,Farms\n1,B,Mines\n2,01,Crops\n2,05,Coal\n", {"none": "A; B; 01; 05"}),
        (
            "Section,Number,Title\nA,,Farms\n,01,Crops\n,011,Rice\nB,,Mines\n,05,Coal\n",
            {"order": "A; 01<A; 011<A; B; 05<B", "prefix": "A; 01<A; 011<01; B; 05<B"},
        ),
    ],
)
def test_where_two_trees_fit_the_error_has_the_flag_for_each(train, inspect, book, trees):
    assert readings(train(book, fails=True)) == [["--parents", rule] for rule in trees]
    for rule, tree in trees.items():
        train(book, "--parents", rule)
        assert tree_of(inspect()) == tree


def test_the_flags_of_an_error_can_be_pasted(train, inspect):
    book = 'code,"Maker\'s title,\nlong",Title  $short\n1,Rye bread,Rye\n2,Goat milk,Milk\n'
    titles = []
    for flags in readings(train(book, fails=True))[:2]:
        train(book, *flags)
        titles.append(inspect().splitlines()[1])
    assert titles == ["1,,Rye bread", "1,,Rye"]


def test_levels_that_run_upwards_are_offered(train, inspect):
    book = "Class,Title,Division\n011,Rice,01\n012,Rye,01\n051,Coal,05\n"
    flags = readings(train(book, fails=True))[-1]
    assert flags == columns(code="Division,Class")
    train(book, *flags)
    assert tree_of(inspect()) == "01; 011<01; 012<01; 05; 051<05"


def test_a_column_called_the_code_that_disagrees_with_the_levels_is_a_choice(train, inspect):
    book = PADDED_CLASS.replace("Most disaggregated level", "Code")
    by_levels, by_code = readings(train(book, fails=True))
    assert by_code == columns(code="Code")
    train(book, *by_levels)
    assert tree_of(inspect()) == LAYOUTS["a padded copy of the codes"][1]


@pytest.mark.parametrize(
    ("book", "flags"),
    [
        ("a,b,c\nfood,Food,\n,rye,Rye\n,oats,Oats\n", columns(code="a,b", title="b,c")),
        ("a,b,c\nfood,,\n,rye,Rye\n,oats,Oats\n", columns(code="a,b", title="c")),
        ("a,b,c\nrye,food,Rye\noats,food,Oats\n", columns(code="b,a", title="c")),
        ("a,b,c\n0,food,Food\n1,rye,Rye\n1,oats,Oats\n", columns(level="a", code="b", title="c")),
        ("a,b\nfood,All\nrye,All>Rye\noats,All>Oats\n", columns(code="a", path="b")),
        ("a,b,c\n7,,food\n8,7,rye\n9,7,oats\n", columns(id="a", parent="b", code="c", examples="c")),
        (
            "code,title\nx,y\nfood,\nrye,food\noats,food\n",
            [*columns(code="x", parent="y", examples="x"), "--taxonomy-header-row", 2],
        ),
        (
            "food,\nrye,food\noats,food\n",
            [*columns(code="column1", parent="column2", title="column1"), "--taxonomy-header-row", 0],
        ),
    ],
)
def test_flags_describe_a_layout_in_full(train, inspect, book, flags):
    train(book, *flags)
    assert tree_of(inspect()) == "food; rye<food; oats<food"


def test_a_rule_overrules_a_column_of_parents(train, inspect):
    train("code,parent,title\n1,,Food\n11,2,Bread\n2,,Wood\n", "--parents", "prefix")
    assert tree_of(inspect()) == "1; 11<1; 2"


@pytest.mark.parametrize(
    ("book", "flags", "message"),
    [
        (
            "a,b,title\n1,,Food\n,1x,Rye\n2,,Wood\n,1x,Logs\n",
            [],
            "line 5: the code '1x' already has the parent '1'",
        ),
        ("a,code,title\n1,1,Food\nII,11,Rye\n", columns(level="a"), "line 3: the level 'II' is not a whole"),
        ("code,a\n1,Toys > Drums\n2,Toys > Drums\n", columns(path="a"), "line 3: the codes '1' and '2' have"),
        ("code,title\n1,Food\n1.1,Grain\n01.1.1,Rye\n", [], "'01.1.1' is not under '1'. If that has lost"),
        ("code,title\n3000000,Crops\n14000000,Ores\n14200000,Sand\n", [], "only zeros would nest"),
        ("code,title\n1,Food\n11,Rye\n", ["--parents", "order"], "needs each code's level"),
        ("code,a\n1,\n11,1\n", [*columns(parent="a"), "--parents", "none"], "come from one place"),
        (WIDE, columns(title="Sector,Sector name,Industry name"), "or one for each code column"),
    ],
)
def test_a_fault_gets_its_cause(train, book, flags, message):
    assert message in train(book, *flags, fails=True).stderr


def test_a_level_that_sorting_moved_below_the_others_is_no_footnote(train):
    book = "Section,Division,Title\n,01,Crops\n,02,Woods\n,05,Coal\n,06,Oil\n,07,Ores\nA,,Farms\nB,,Mines\n"
    assert "line 7: the code is empty" in train(book, fails=True).stderr


def test_paths_of_the_leaves_alone_beside_their_codes(train, inspect):
    train("code,breadcrumb,title\n7,Toys > Drums,Drums\n8,Toys > Dolls,Dolls\n9,Home > Pans,Pans\n")
    assert tree_of(inspect()) == "Toys; 7<Toys; 8<Toys; Home; 9<Home"


def test_one_code_that_starts_with_another_does_not_discard_the_chapters(train, inspect):
    codes = ["1.1", "1.2", "1.5", "1.11", "2.1", "2.2"]
    book = "Chapter,Code,Title\n" + "".join(
        f"{code[0]},{code},Topic {'abcdef'[n]}x\n" for n, code in enumerate(codes)
    )
    assert ["--parents", "order"] in readings(train(book, fails=True))
    train(book, "--parents", "order")
    assert "1.11<1;" in tree_of(inspect())


def test_a_model_has_one_book(train, write):
    other = write("other.csv", WIDE)
    assert "given 2 times" in train(WIDE, "--taxonomy", other, fails=True).stderr


@pytest.mark.parametrize("flag", ["--parents none", "--taxonomy-header-row 0", "--taxonomy-sheet a"])
def test_the_flags_of_a_book_need_one(cli, write, flag):
    write("rows.csv", "text,label\nrye,1\nlogs,2\n")
    assert "Add --taxonomy BOOK" in cli(f"train rows.csv --model m {flag}", fails=True).stderr


def test_a_book_without_its_zeros_takes_them_from_the_labels(train, write, inspect):
    rows = write("rows.csv", "text,label\nnursery,02110\nsaplings,2110\nyarn mill,13100\n")
    result = train("code,description\n2110,Growing trees\n2200,Felling\n13100,Spinning\n", rows)
    assert "'2110' is read as the label '02110'" in result.stderr
    assert json.loads(inspect("json"))["classes"] == ["02110", "02200", "13100"]


@pytest.mark.parametrize(
    ("other", "classes"),
    [("01621", ["01120", "01621", "01629"]), ("0112", ["0112", "01120", "01621", "01629"])],
)
def test_short_leaves_are_padded_if_all_labels_pad_them(train, write, inspect, other, classes):
    train(PADDED_CLASS, write("rows.csv", f"text,label\npaddy,01120\nkennels,{other}\n"))
    assert json.loads(inspect("json"))["classes"] == classes


@pytest.mark.parametrize(
    "book",
    [
        STAIRCASE,
        SPACERS,
        "path\nToys\nToys > Drums\nLamps > Lanterns\n",
        "code,parent,title\n100,,Boats\n110,,Canoes\n",
    ],
)
def test_the_tree_as_it_was_read_serves_as_a_book(train, inspect, book):
    train(book)
    first = inspect()
    assert not train(first).stderr
    assert inspect() == first


def test_a_formula_in_the_tree_is_guarded(train, inspect):
    train('code,parent,title\n@a,,=SUM(A1)\nb,@a,"Rye, ""dark"""\nc,@a,Épeautre\n')
    expected = 'code,parent,title\n\'@a,,\'=SUM(A1)\nb,\'@a,"Rye, ""dark"""\nc,\'@a,Épeautre\n'
    assert inspect() == expected
    train(expected)
    assert inspect() == expected


@pytest.mark.parametrize(
    ("flags", "tree"), [("", "111; 121"), ("--levels 1,2", "1; 11<1; 111<11; 12<1; 121<12")]
)
def test_the_tree_of_a_model_without_a_book(cli, write, inspect, flags, tree):
    write("rows.csv", "text,label\nrye,111\nmilk,121\n")
    cli(f"train rows.csv --model m {flags}")
    assert tree_of(inspect()) == tree


def test_each_flag_has_a_parameter(write, tmp_path):
    book = write("book.csv", "a,b\nkey,what\n100,Boats\n110,Canoes\n120,Rafts\n")
    model = TextClassifier(
        taxonomy=book, taxonomy_columns={"code": "key"}, taxonomy_header_row=2, parents="zeros"
    )
    model.fit().save(tmp_path / "m")
    assert model.classes_.tolist() == ["110", "120"]
    TextClassifier.load(tmp_path / "m").fit(["canoe", "raft"], ["110", "120"])
    for wrong, message in [
        ({"parents": "zeroes"}, "Did you mean 'zeros'"),
        ({"taxonomy_header_row": "2"}, "a line's number"),
        ({"taxonomy": None}, "no book is given"),
    ]:
        with pytest.raises(LithierError, match=message):
            TextClassifier(**model.get_params() | wrong).fit()


@pytest.mark.parametrize(
    ("name", "sizes", "n_leaves", "lineage"),
    [
        ("isco08.xlsx", "10, 43, 130, 436", "436", "0110 011 01 0"),
        ("naics2022.xlsx", "20, 96, 308, 689, 1,012", "1,012", "331110 33111 3311 331 31-33"),
        ("uk_soc2020.xlsx", "9, 26, 104, 412", "412", "9265 926 92 9"),
        ("uk_sic2007.xlsx", "21, 88, 272, 615, 191", "728", "01621 0162 016 01 A"),
        ("us_soc2018.xlsx", "23, 98, 459, 867", "867", "29-1221 29-1210 29-1000 29-0000"),
        ("cnae23.xlsx", "21, 87, 285, 673, 1,331", "1,334", "0111-3/01 01.11-3 01.1 01 A"),
    ],
)
def test_a_published_book_trains_with_no_flag(train, real_data, tmp_path, name, sizes, n_leaves, lineage):
    said = train(real_data(f"code_books/{name}")).stdout
    assert f"Codes at each level: {sizes}." in said
    assert f"in {n_leaves} classes" in said
    tree = TextClassifier.load(tmp_path / "m").model_.taxonomy
    assert tree.lineage(lineage.split()[0]) == lineage.split()


def test_naf_trains_with_the_title_that_its_error_offers(train, real_data, inspect):
    book = real_data("code_books/naf2.xls")
    flags = readings(train(book, fails=True))[0]
    assert "Codes at each level: 21, 88, 272, 615, 732." in train(book, *flags).stdout
    assert "01.12Z,01.12,Culture du riz" in inspect().splitlines()


def test_none_is_no_column_and_other_values_are_refused(write):
    book = write("book.csv", "code,title,examples\n10,Boats,canoe\n20,Carts,barrow\n")
    model = TextClassifier(taxonomy=book, taxonomy_columns={"title": None}).fit()
    assert not any(model.model_.taxonomy.titles.values())
    for wrong in [{"code": 0}, {"code": ["code", 1]}, {0: "code"}, ["code"], "code"]:
        with pytest.raises(LithierError, match="taxonomy_columns must"):
            TextClassifier(taxonomy=book, taxonomy_columns=wrong).fit()
