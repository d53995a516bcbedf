"""Code books in the shapes in which offices publish them."""

import warnings

import pytest
from openpyxl import Workbook

from lithier.errors import LithierError, LithierWarning
from lithier.formats.source import Source
from lithier.model.code_book.code_rules import rule_for_codes
from lithier.model.code_book.layout import BookLayout
from lithier.model.code_book.nesting import nest
from lithier.model.code_book.reader import read_code_book

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def read(write):
    def read_book(content, **named):
        columns = {role: [names] if isinstance(names, str) else names for role, names in named.items()}
        return read_code_book(Source(write("book.csv", content)), BookLayout(columns))

    return read_book


def derive_parents(codes, source):
    return nest(codes, rule_for_codes(codes, source), source)


def pairs(text):
    return dict(pair.split(">") for pair in text.split())


def test_the_manuals_table(read):
    book = read("code,parent,title\nA,,Agriculture\nA1,A,Bee keeping\nA2,A,\n")
    assert book.taxonomy.parents == {"A1": "A", "A2": "A"}
    assert book.taxonomy.titles == {"A": "Agriculture", "A1": "Bee keeping", "A2": ""}
    assert book.examples([]) == [("Bee keeping", "A1")]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Seq. No.,Trade Code,Trade Title\n1,1,Food\n2,11,Bread", "Trade_Code - Trade_Title"),
        (
            "section,hscode,description,parent,level\nI,1,Food,TOTAL,2\nI,11,Bread,1,4",
            "hscode parent description",
        ),
        ("Title EN,Level,Parent,Code\nFood,1,,1\nBread,2,1,11", "Code Parent Title_EN"),
        ("code,parent,level\n1,,1\n11,1,2", "code parent -"),
        ("Ebene;Schlüssel WZ;Bezeichnung\n1;1;Essen\n2;11;Brot", "Schlüssel_WZ - Bezeichnung"),
        ("rivi,selite,tunnus\n1,Ruoka,1\n2,Leipä,11", "tunnus - selite"),
        ("tunnus,ylempi,selite\n1,,Ruoka\n11,1,Leipä", "tunnus ylempi selite"),
        ("id,label,parent\n1,Food,\n11,Bread,1", "id parent label"),
        ("id,parent_id,code,name\n11,,1,Food\n1,11,11,Bread", "code parent_id name"),
        (
            "Parent title,Parent code,Code,Code title\n,,1,Food\nFood,1,11,Bread",
            "Code Parent_code Code_title",
        ),
    ],
)
def test_columns_are_found_by_name_and_content(read, content, columns):
    book = read(content)
    found = [book.layout.columns.get(role, "-")[0].replace(" ", "_") for role in ("code", "parent", "title")]
    assert book.taxonomy.parents == {"11": "1"} and " ".join(found) == columns


def test_a_parent_column_with_an_unknown_name(read):
    book = read("tunnus,ylempi,selite\nA,,Ruoka\n10,A,Leipomot\n25,10,Leipä\n26,10,Pulla")
    assert book.taxonomy.parents == pairs("10>A 25>10 26>10") and book.layout.columns["parent"] == ("ylempi",)


@pytest.mark.parametrize(
    ("content", "role", "chosen"),
    [
        ("2017 Code,2022 Code,Title\n11,12,Bread\n21,22,Beer", "code", "2022 Code"),
        ("Section code,Class,Title\nC,1071,Bread\nC,1105,Beer", "code", "Class"),
        ("Code,Title EN,Title FR\n11,Bread,Pain\n21,Beer,Bière", "title", "Title FR"),
    ],
)
def test_where_two_columns_fit_the_user_chooses(read, content, role, chosen):
    with pytest.raises(LithierError, match=f"(?m)^  --taxonomy-column '?{role}={chosen}'?$"):
        read(content)
    assert read(content, **{role: chosen.lower()}).layout.columns[role] == (chosen,)


def test_named_columns(read):
    content = "code,parent,title,a,b\n1,,Food,,\n11,9,Bread,rye; wheat,Baked.\n"
    book = read(content, parent="", title="", examples=["a", "title"], definition="b")
    assert book.taxonomy.parents == {"11": "1"} and book.texts["11"] == ["rye", "wheat", "Bread", "Baked."]
    for named, message in [
        ({"titel": "a"}, "Did you mean 'title'"),
        ({"title": ["a", "b"]}, "one title column"),
        ({"title": "c"}, "no column 'c'"),
        ({"code": ""}, "needs a code column"),
    ]:
        with pytest.raises(LithierError, match=message):
            read(content, **named)


@pytest.mark.parametrize(
    ("rows", "tree"),
    [
        ("1,1\n11,1", "11>1"),
        ("1,root\n2,\n11,1", "11>1"),
        ("1,Everything\n2,Everything\n11,1", "11>1"),
        ("1,0\n2,0\n11,1", "11>1"),
        ("11,\n110,11.0\n25,11.0", "110>11 25>11"),
        ("1,\n11,1\n01,\n011,1\n0110,11\n111,11", "11>1 011>01 0110>011 111>11"),
        ("top,\nsport,top\nfood,Top", "sport>top food>top"),
    ],
)
def test_given_parents(read, rows, tree):
    assert read(f"code,parent\n{rows}").taxonomy.parents == pairs(tree)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("code,parent\n11,1\n1,2\n2,1", "line 3: the code '1' is its own ancestor"),
        ("code,parent\n1,\n11,1\n21,2\n22,2", "line 4: the parent '2' is not a code"),
        ("code,parent\nfood,\nrye,fod\noats,fod", "line 3: the parent 'fod' is not a code"),
        ("code,parent\n1,ALL\n11,1\n12,l", "line 4: the parent 'l' is not a code"),
        ("code,parent\n1,\n2,\n11,1\n11,2", "line 5: the code '11' already has the parent '1'"),
        ("code,title\n1,Food\n,Bread\n12,Beer", "line 3: the code is empty"),
        ("code,title\n1,Managers\n11,Chiefs\n0,Forces\n1,Officers", "line 5: .* lost a zero"),
        ("code,title\n", "has no codes"),
        ("what,title\nall that is baked,Bread\nall that is brewed,Beer", "no column that looks like codes"),
        ("code\n10-15\n13-19\n14\n15", "ranges '10-15', '13-19' overlap"),
        ("code\n" + "".join(f"{n}\n{n}01\n{n}02\n" for n in range(1, 12)), "if 1 stands for 01"),
    ],
)
def test_a_fault_gets_its_cause(read, content, message):
    with pytest.raises(LithierError, match=message):
        read(content)


@pytest.mark.parametrize(
    "book",
    [
        "11> 111>11 31-33> 311>31-33 311513>311 332722>31-33",
        "3> 31-33>3 311>31-33 34>3",
        "A> 01>A 01.1>01 01.10>01.1 01.11>01.1 02>A B> 05>B 05.1>05",
        "A> A01>A A01A>A01 B> B01>B",
        "A00-B99> A00-A09>A00-B99 A00>A00-A09 A00.1>A00 B99-B99>A00-B99 B99>B99-B99",
        "I> A00-A09>I A00>A00-A09 II> C00>II IX> I10>IX",
        "01> 01.1>01 01.1.1>01.1 01.1.1.1>01.1.1 01.1.10>01.1",
        "01> 01-01>01 01-02>01 02> 02-01>02",
        "1> 1.1>1 12> 12.1>12",
        "1> 11>1 12>1 2> 21>2 3> 4> 5> 9>",
        "11> 111>11 31-33> 311>31-33 312>31-33 321>31-33 332>31-33",
        " ".join(f"{n}> " + " ".join(f"{n}{last}>{n}" for last in range(4)) for n in range(1, 9)),
        "111110> 111120> 541190> 541191>",
        "car> card> car/tyres>car mp3>",
        " ".join(f"{n}>" for n in [*range(1, 25), 99]),
        " ".join(f"{n}>" for n in range(100, 130)),
        " ".join(f"C{n}>" for n in range(100, 130)),
        "A0> A0.0>A0 A0.1>A0 A0.10>A0.1 " + " ".join(f"A0.{n}>A0" for n in range(2, 10)) + " A0.80>A0.8",
        "1> " + " ".join(f"1.{n}>1" for n in range(1, 13)),
    ],
)
def test_parents_follow_from_the_codes(book):
    assert derive_parents(list(pairs(book)), "book") == pairs(book)


def test_codes_with_spaces():
    assert derive_parents(["01", "0101", "0101 21"], "book") == {"01": "", "0101": "01", "0101 21": "0101"}


def test_sections_that_do_not_stand_above_their_codes_are_named():
    with pytest.warns(LithierWarning, match="no code was put under 'A', 'B'"):
        assert not any(derive_parents(["A", "B", "01", "02", "05"], "book").values())


@pytest.mark.parametrize("header", ["Major,Minor,Detailed,Title", "Major,Minor,Detailed,"])
def test_a_column_for_each_level_even_if_the_titles_have_no_name(read, header):
    rows = "11-0000,,,Managers\n,11-1000,,Executives\n,,11-1011,Chiefs\n,,11-1021,General Managers\n"
    book = read(f"The codes\n\n{header}\n{rows}")
    assert book.taxonomy.lineage("11-1021") == ["11-1021", "11-1000", "11-0000"]
    assert book.examples([]) == [("Chiefs", "11-1011"), ("General Managers", "11-1021")]


def test_a_book_without_a_header_keeps_its_first_code(read):
    with pytest.warns(LithierWarning, match="'A00' looks like a code"):
        book = read("A00,Cholera\nA00.0,Classical cholera\nA01,Typhoid fever\n")
    assert book.taxonomy.parents == {"A00.0": "A00"}


def test_a_book_without_a_header_keeps_its_first_section(read):
    with pytest.warns(LithierWarning, match="'SECTION A' looks like a code"):
        book = read("SECTION A,Farming\n01,Crops\n02,Woods\n")
    assert book.taxonomy.parents == {"01": "SECTION A", "02": "SECTION A"}


def test_examples_and_definitions_are_texts_and_exclusions_are_not(read):
    book = read(
        "Order,Level,Code,Parent,Description,This item includes,This item also includes,Rulings,"
        "This item excludes,Definition\n"
        '7,1,A,,Farming,"Its classes are:\n01 Crops",,,,\n'
        '8,2,01,A,Crops,"This class includes:\n- growing of cereals such as:\n  . rye\n• crops",'
        'This class also includes: hops (dried; fresh); flax,Tea is 02,- rice,"Tasks include -\n(a) sowing;\n'
        '(b) reaping.\nCross-References. Those who mill are in--\nMilling"\n'
    )
    texts = ["Crops", "growing of cereals such as", "rye", "hops (dried; fresh)", "flax", "sowing; reaping."]
    assert book.examples([]) == [(text, "01") for text in texts] and book.texts["A"] == ["Farming"]


def test_which_class_a_text_trains(read):
    book = read("code,title\na,All\na1,One\na1x,Deep\na1y,one\na2,Two\nb,Bee\nb1,Hive\n")
    expected = [("One", "a1"), ("Deep", "a1"), ("Two", "a2"), ("Hive", "b1")]
    assert book.examples(["a1"]) == expected
    assert book._replace(taxonomy=book.taxonomy.with_levels([1])).examples(["a1"]) == expected
    assert book.examples(["b", "b1"])[-2:] == [("Bee", "b"), ("Hive", "b1")]


def test_an_index_has_examples_and_no_titles(read):
    book = read("NAICS22,INDEX ITEM DESCRIPTION\n311812,Bagels\n312120,Ale\n311812,Rolls\n312120,Stout\n")
    assert book.texts == {"311812": ["Bagels", "Rolls"], "312120": ["Ale", "Stout"]}
    assert book.taxonomy.titles == {"311812": "", "312120": ""} and "title" not in book.layout.columns


def test_a_workbook_with_numbers_gaps_marks_and_footnotes(tmp_path):
    workbook = Workbook()
    rows = [["Code", "Title"], [11, "FarmingT"], [], [111, "Crops (all)T "], [112, "Farm IT"], []]
    for row in [*rows, ["T = agreed by three countries"], [None, "Revised in May"]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "book.xlsx")
    with pytest.warns(LithierWarning, match="line 7: the table ends above"):
        book = read_code_book(Source(tmp_path / "book.xlsx"))
    assert book.taxonomy.titles == {"11": "Farming", "111": "Crops (all)", "112": "Farm IT"}


@pytest.mark.parametrize(
    "codes",
    [
        [*range(1, 10), 98, 99],
        [n for n in range(1, 31) if n != 7],
        [n for n in range(1, 80) if n % 9],
        [f"CAT-{n}" for n in range(1, 25)],
        [f"C{n}" for n in range(1, 65)],
        range(10, 200, 10),
        sorted(str(n) for n in range(1, 31) if n != 7),
    ],
)
def test_a_flat_list_gets_no_tree(codes):
    with warnings.catch_warnings(action="ignore"):
        assert not any(derive_parents(list(map(str, codes)), "book").values())


def test_codes_that_are_kept_apart_are_named():
    with pytest.warns(LithierWarning, match="'31' is not put under '3'"):
        derive_parents(["1", "2", "3", "31", "4"], "book")


@pytest.mark.parametrize(
    "book",
    [
        "11-0000> 11-1000>11-0000 11-1010>11-1000 11-1011>11-1010 13-0000> 13-1011>13-0000",
        "03000> 03100>03000 30000> 31000> 31100>31000",
        "1000> 1100>1000 1110>1100 2000> 2100>2000 9999>",
        "A> 0100>A 0110>0100 0111>0110 B> 0500>B 0510>0500",
    ],
)
def test_zeros_nest_codes_only_if_that_is_declared(book):
    with pytest.raises(LithierError, match="--parents zeros"):
        derive_parents(list(pairs(book)), "book")
    assert nest(list(pairs(book)), "zeros", "book") == pairs(book)


def test_words_may_be_codes_and_a_code_may_have_a_second_title(read):
    assert read("category,description\nbilling,Money matters\nreturns,Sent back\n").layout.columns[
        "code"
    ] == ("category",)
    book = read("code,parent,title\n1,,Food\n11,1,Bread\n11,1,Rolls\n12,1,Milk\n")
    assert book.texts["11"] == ["Bread", "Rolls"]


def test_a_definition_ends_at_its_exclusions(read):
    book = read("code,definition\n1,Cooks cook. Excludes: bakers.\n2,Exclusive car services: chauffeurs\n")
    assert book.texts == {"1": ["Cooks cook."], "2": ["Exclusive car services: chauffeurs"]}


def test_isco(real_data):
    book = read_code_book(Source(real_data("code_books/isco08.xlsx")))
    classes = {code for _, code in book.examples([])}
    assert len(classes) == 436 and len({book.taxonomy.lineage(code)[3] for code in classes}) == 10
    assert book.taxonomy.lineage("0110") == ["0110", "011", "01", "0"]
    assert book.layout.columns["examples"] == ("Included occupations",)
    assert book.layout.columns["definition"] == ("Definition", "Tasks include")
    assert book.texts["1113"][1:3] == ["Village chief", "Village head"] and len(book.texts["1113"]) == 5
    starts = ("Example", "Occupations in this", "Tasks include", "-", "(", *"0123456789")
    assert not [text for texts in book.texts.values() for text in texts if text.startswith(starts)]


def test_naics(real_data):
    book = read_code_book(Source(real_data("code_books/naics2022.xlsx")))
    classes = [code for _, code in book.examples([])]
    assert len(classes) == 1012 and len({book.taxonomy.lineage(code)[4] for code in classes}) == 20
    assert book.taxonomy.with_levels([2, 3]).lineage("331110") == ["331110", "331", "31-33"]
    assert book.examples(["11111"]).count(("Soybean Farming", "11111")) == 1


@pytest.mark.parametrize(
    ("content", "codes"),
    [
        ("Nr,Feld\n10,Owner\n20,Level\n30,Size\n", "10 20 30"),
        ("Kin code,Kin title\n10,Aunt\n20,Parent\n30,Cousin\n", "10 20 30"),
        ("Feld,Sinn\nowner,Wem es ist\npath,Wo es liegt\nsize,Wie gross\n", "owner path size"),
        (
            "Queue,Use,\nsales,New deals,\nrefunds,Cash back,ask Ann\n404,Not found,\nlogin,No entry,\n",
            "sales refunds 404 login",
        ),
        ("code,title,2024\n10,Rye,x\n20,Oats,x\n", "10 20"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*(no code was put under|no column name)")
def test_a_row_of_data_is_not_the_header(read, content, codes):
    assert list(read(content).taxonomy.titles) == codes.split()


def test_rows_of_several_cells_above_the_header_are_named(read):
    with pytest.warns(LithierWarning, match="taken from line 2, so 1 row.* from line 1"):
        assert list(read("Edition,2024\ncode,title\n10,Rye\n20,Oats\n").taxonomy.titles) == ["10", "20"]


@pytest.mark.parametrize(
    ("content", "tree"),
    [
        ("code,label\n1,Parcel\n2,Parcel > 2 kg\n3,Parcel > 9 kg\n", "1> 2> 3>"),
        ("key,title,rule\nS1,Urgent,Wait > a day\nS2,Soon,Wait > an hour\nS3,Later,Idle\n", "S1> S2> S3>"),
        ("code,category\n1,Toys\n2,Toys > Drums\n3,Toys > Kites\n", "1> 2>1 3>1"),
        (
            "Part,Code,Title\n7,7.1,Saws\n7,7.2,Awls\n7,7.11,Bow saws\n8,8.1,Oils\n8,8.2,Dyes\n8,8.11,Tung\n",
            "7.1> 7.2> 7.11>7.1 8.1> 8.2> 8.11>8.1",
        ),
        ("Part,Code,Title\n7,71,Saws\n7,711,Bow saws\n8,81,Oils\n8,811,Tung\n", "71> 711>71 81> 811>81"),
        (
            "Level,Code,Title\n3,712,Awls\n2,72,Saws\n3,721,Bow saws\n1,8,Paints\n3,811,Tung\n",
            "712> 72> 721>72 8> 811>8",
        ),
        (
            "Top,Sub,Title\n7,,Tools\n,71,Saws\nZ,,Unknown\n,Z,Unknown\n8,,Paints\n,81,Oils\n",
            "7> 71>7 Z> 8> 81>8",
        ),
        ("Top,Sub,Title\n7,NA,Tools\n7,71,Saws\n8,NA,Paints\n8,81,Oils\nNA,NA,None\n", "7> 71>7 8> 81>8 NA>"),
        ("Top,Sub,Title\n7,-,Tools\n-,71,Saws\n-,-,-\n8,-,Paints\n-,81,Oils\n", "7> 71>7 8> 81>8"),
        ("Top,Sub,Title\n7,,Tools\n8,,Paints\n,81,Oils\n,82,Dyes\n", "7> 8> 81>8 82>8"),
        (
            "Top,Sub,Title\nA,,Tools\n,71,Saws\nB,,Glues\nC,,Paints\n,81,Oils\n",
            "A> 71>A B> C> 81>C",
        ),
    ],
)
def test_an_ordinary_book_needs_no_flag(read, content, tree):
    taxonomy = read(content).taxonomy
    assert {code: taxonomy.parents.get(code, "") for code in taxonomy.titles} == pairs(tree)


def test_codes_that_count_past_nine_are_one_level(read):
    rows = "".join(f"7,7.{n},Tool {n}\n" for n in range(1, 13))
    assert read(f"Part,Code,Title\n{rows}8,8.1,Oils\n").taxonomy.lineage("7.11") == ["7.11", "7"]


def test_a_flat_list_of_paths_has_only_its_rows(write):
    book = write("book.csv", "code,path\n1,Toys > Drums\n2,Toys > Kites\n")
    assert list(read_code_book(Source(book), BookLayout(parents="none")).taxonomy.titles) == ["1", "2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "Top,Mid,Low,Title\nK,,,Tools\nL,,,Paints\n,71,,Saws\n,,711,Bow saws\n,81,,Oils\n,,811,Tung\n",
            "seem to be sorted: the codes from 'K' to 'L'",
        ),
        ("Code,Title,Level\n1,Lost key,1\n2,Leak,2\n3,Fire,3\n4,Noise,1\n99,Other,1\n", "look alike"),
        ("Code,Title,Level\nKEY,Lost key,1\nLEAK,Leak,2\nFIRE,Fire,3\nDIN,Noise,1\n", "look alike"),
        (
            "Top,Sub,Title\nK,,Tools\n,71,Saws\n,72,Awls\n,711,Bow saws\nL,,Paints\n,81,Oils\n",
            "'711' is in the same column as '71'",
        ),
        (
            "Level,Code,Title\n1,7,Tools\n2,71,Saws\n3,711,Bow saws\n3,721,Bradawls\n",
            "'721' could be under '71', or under '7'",
        ),
        (
            "Part,Code,Title\n7,71,Saws\n,72,Awls\n8,81,Oils\n,82,Dyes\n,00,Unknown\n",
            "'00' could be under '8', or at the top",
        ),
        (
            "Part title,Part,Kind title,Kind\nTools,7,,\n,,Saws,71\n,,Awls,72\nPaints,8,,\n,,Oils,81\n",
            "'title=Part title' --taxonomy-column 'title=Kind title'\n",
        ),
        (
            "Top,Mid,Low,\n,Tools,,\n,71,Saws,\n,,711,Bow saws\n8,Paints,,\n,81,Oils,\n,,811,Tung\n"
            ",82,Dyes,\n,,821,Woad\n",
            "'Paints' could be a code, or the title of '8'",
        ),
        (
            ",Low,Top\n,Saws,71\nBow saws,711,\nJigsaws,712,\n,Oils,81\nTung,811,\nFlax,812,\n",
            "'Saws' could be a code, or the title of '71'",
        ),
    ],
)
def test_a_doubtful_book_is_refused(read, content, message):
    with pytest.raises(LithierError, match=message):
        read(content)


def test_a_preamble_may_be_narrower_than_the_table(read):
    with pytest.warns(LithierWarning, match="starts on line 2"):
        book = read("Edition,2024\nNr,title,notes\n01,Rye,dark\n02,Oats,rolled\n")
    assert list(book.taxonomy.titles) == ["01", "02"]
