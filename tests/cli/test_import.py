import shlex

LINES = "InvoiceNo,StockCode,Description,Quantity,CustomerID\n1,a,Red mug,2,17.0\n1,b,Lamp,-1,17.0\n2,a,Red mug,1,\n"


def test_import_stores_nothing_until_told_and_prints_commands_that_work(hinsight, tmp_path):
    (file := tmp_path / "order lines.csv").write_text(LINES)
    shown = hinsight("import", "imported", file).out
    assert "Recommended: customer bought product" in shown
    assert "Nothing was stored" in shown
    commands = [shlex.split(line)[1:] for line in shown.splitlines() if line.startswith("  hinsight ")]
    assert [command[0] for command in commands] == ["upload", "upload", "names"]
    for command in commands:
        hinsight(*command, "--dry-run")
    stored = hinsight("import", "imported", file, "--yes").out
    assert "Left out: 1 (missing source), 1 (weight under 0)" in stored
    assert "Stored, as revision 2" in stored


def test_import_does_not_guess_what_the_file_cannot_tell(hinsight, tmp_path):
    (file := tmp_path / "pairs.txt").write_text("1 2\n3 4\n")
    assert "--source-type" in hinsight("import", "nameless", file, "--yes", code=1).err
