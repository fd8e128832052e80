import duckdb
import pytest

from plans.tables.loading import load


@pytest.fixture
def read(tmp_path_factory):
    """Reads a file's bytes. `columns` and `rows` are its first table's; `all` has every table's rows."""

    def read(content, name="data.csv", max_bytes=2**30, **overrides):
        folder = tmp_path_factory.mktemp("file")
        source, database = folder / "source", folder / "t.duckdb"
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        found = load(
            str(source), name, str(database), str(folder / "text"), max_bytes, overrides, 2**29
        )
        with duckdb.connect(database) as connection:
            names = [table["name"] for table in found["tables"]]
            found["all"] = {each: connection.execute(f'FROM "{each}"').fetchall() for each in names}
        columns = [column["name"] for column in found["tables"][0]["columns"]]
        return found | {"columns": columns, "rows": found["all"][names[0]]}

    return read
