import gzip
import json

import pytest

from hinsight.formats.limits import Limits
from hinsight.formats.options import PreviewOptions
from hinsight.formats.preview import preview
from hinsight_core.graph.schema import Relation, Schema
from tests.formats.uploads import built, described, events, pairs, read, read_nodes

ORDER_LINES = """\
InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country
1001,10A,RED MUG ,6.0,03/01/2021 08:26,2.5,501.0,France
1001,22,"LAMP, SMALL",1.0,03/01/2021 08:26,9.0,501.0,France
1002,10A,RED MUG,2.0,03/15/2021 09:00,4.0,,Spain
1003,10A,RED MUG,1.0,03/16/2021 10:00,2.5,502.0,Spain
1003,22,"LAMP, SMALL",1.0,03/16/2021 10:00,9.0,502.0,Spain
C1004,22,"LAMP, SMALL",-1.0,03/17/2021 11:00,9.0,501.0,France
1005,10A,,-3.0,03/18/2021 12:00,0.0,,France
"""


def look(body, stored=None, **options):
    body = body.encode() if isinstance(body, str) else body
    return preview(body, PreviewOptions(**options), stored or Schema(), Limits())


def sent(body, upload):
    return (read if upload.route == "edges" else read_nodes)(body, **upload.parameters)


def test_order_lines_give_timed_purchases_and_named_products_with_prices():
    uploads = [each for each in look(ORDER_LINES).uploads if each.recommended]
    assert not any(each.questions for each in uploads)
    assert all(word in " ".join(uploads[0].notes) for word in ("guests", "returns"))
    purchases, *nodes = (sent(ORDER_LINES, each) for each in uploads)
    assert purchases.schema.relations == (Relation("bought", "customer", "product"),)
    assert events(purchases)[0] == ("501", "10A", 1614587160 * 10**6, 6)
    assert (purchases.report.events, purchases.report.skipped_by) == (4, {"missing source": 2, "weight under 0": 1})
    graph = built(purchases, *nodes)
    assert described(graph, "product") == {
        "10A": {"name": "RED MUG", "price": 2.5},
        "22": {"name": "LAMP, SMALL", "price": 9},
    }
    assert described(graph, "customer") == {"501": {"country": "France"}, "502": {"country": "Spain"}}


@pytest.mark.parametrize(
    ("body", "summaries"),
    [
        ("follower_id,followee_id\n1,2\n", ["user follows user"]),
        ("order_id,customer_id,product_id,product_name\n1,5,7,Mug\n", ["customer bought product", "product: names"]),
        ("movieId,title,genres\n1,Up,Drama|Comedy\n2,Down,Drama\n", ["movie has_genre genre", "movie: names"]),
        ("ts,visitorid,event,itemid\n1433221332117,1,view,2\n", ["visitor [event] item, timed by ts"]),
        (
            "id,name,brand_id,shop_id\n1,Mug,2,3\n",
            ["item has_brand brand", "item has_shop shop", "item: names, brand_id, shop_id"],
        ),
        ("order_id,sku,qty\n1,a,2\n1,b,1\n", ["order contains product, weighted by qty"]),
        ("type,id,name,year\nfilm,1,Up,2009\n", ["nodes: names, year"]),
        (
            json.dumps([{"sku": "a", "title": "Mug", "description": "Red", "e": [0.5, 1]}]),
            ["product: names, description, vectors"],
        ),
    ],
)
def test_common_tables_get_uploads_that_need_no_answer(body, summaries):
    uploads = look(body, filename="items.csv").uploads
    assert [each.summary for each in uploads] == summaries
    assert all(not each.questions and len(sent(body, each).changes) for each in uploads)


def test_the_graphs_own_types_are_used():
    stored = Schema(("Customers", "film"), (Relation("purchased", "Customers", "film"),))
    assert (
        look("user_id,item_id\n1,2\n", stored, filename="orders.csv").uploads[0].summary == "Customers purchased film"
    )


def test_semicolons_and_decimal_commas_are_read_as_the_upload_reads_them():
    body = "userId;movieId;rating\n1;2;4,0\n1;3;2,5\n"
    found = look(body)
    assert (found.rows, found.complete) == ([["1", "2", "4,0"], ["1", "3", "2,5"]], True)
    assert pairs(sent(body, found.uploads[0])) == {("1", "2"): 4, ("1", "3"): 2.5}


def test_a_word_among_the_ratings_is_named_and_the_weights_stay():
    (upload,) = look("userId,movieId,rating\n1,2,4\n1,3,five\n2,3,1\n").uploads
    assert upload.parameters["weight_column"] == "rating"
    assert "Line 3, column 'rating': 'five'" in upload.questions[0].question


@pytest.mark.parametrize(
    ("body", "asked"),
    [
        ("196\t242\t3\t881250949\n186\t302\t3\t891717742\n", ["source_type", "target_type"]),
        ("a\tr1\tb\nb\tr1\tc\nc\tr2\ta\n", ["directed"]),
        ("user,item,date\n1,2,01/02/2024\n", ["time_format"]),
        ("user,item,date\n1,2,45322\n", ["time_format"]),
        ("Aruba,AW\nChad,TD\n", ["header"]),
    ],
)
def test_what_the_file_cannot_tell_is_asked(body, asked):
    assert [question.parameter for question in look(body).uploads[0].questions] == asked


@pytest.mark.parametrize("line", ['{{"user": {0}, "item": "é{0}"}}\n', '{0},"é\n{0}"\n'])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_start_of_a_file_is_enough(line, pack):
    body = pack("".join(map(line.format, range(120_000))).encode())
    found = look(body[:-1001], partial=True)
    assert (found.rows[1][0], len(found.rows), found.complete) == ("1", 20, False)
