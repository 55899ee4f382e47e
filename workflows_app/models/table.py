"""Plain SQL for the engine's hot path, where the ORM would take far longer to build a query than to run it.

A condition is SQL that both databases understand, with `%s` for each value. A list stands for `(a, b, …)`.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper

Row = TypeVar("Row", bound=models.Model)
_VALUES_PER_QUERY = 900
# Every driver takes and gives these as they are.
_PLAIN = (models.IntegerField, models.FloatField, models.CharField, models.TextField)


def _database() -> BaseDatabaseWrapper:
    return connections[DEFAULT_DB_ALIAS]


def _bound(sql: str, values: Iterable[Any], native_uuids: bool) -> tuple[str, list[Any]]:
    first, *parts = sql.split("%s")
    text = [first]
    flat: list[Any] = []
    for value, part in zip(values, parts, strict=True):
        is_list = isinstance(value, list)
        text += [f"({', '.join(['%s'] * len(value)) or 'NULL'})" if is_list else "%s", part]
        flat += value if is_list else [value]
    return "".join(text), [
        value.hex if isinstance(value, UUID) and not native_uuids else value for value in flat
    ]


def _execute(sql: str, values: Iterable[Any]) -> tuple[list[tuple[Any, ...]], int]:
    """Gives the rows, and how many were changed."""
    database = _database()
    with database.cursor() as cursor:
        cursor.execute(*_bound(sql, values, database.features.has_native_uuid_field))
        return cursor.fetchall() if sql.startswith("SELECT") else [], cursor.rowcount


def _quoted(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


@cache
def _readers(
    model: type[models.Model], columns: tuple[str, ...]
) -> list[tuple[int, Callable[[Any, Any], Any]]]:
    """What the ORM would do to each column's value."""
    readers, database = [], _database()
    for place, column in enumerate(columns):
        field: Any = model._meta.get_field(column)
        source = field.get_col(model._meta.db_table)
        for convert in [*database.ops.get_db_converters(source), *source.get_db_converters(database)]:
            readers.append((place, partial(_read, convert, source)))
    return readers


def _read(convert: Callable[..., Any], source: object, value: Any, database: object) -> Any:
    return convert(value, source, database)


class Table(Generic[Row]):
    def __init__(self, model: type[Row]) -> None:
        self._model, self.name = model, model._meta.db_table
        self._fields: dict[str, Any] = {field.attname: field for field in model._meta.concrete_fields}
        self._to_convert = {name for name, field in self._fields.items() if not isinstance(field, _PLAIN)}

    def _stored(self, column: str, value: Any, database: BaseDatabaseWrapper) -> Any:
        return self._fields[column].get_db_prep_save(value, database) if column in self._to_convert else value

    def values(self, columns: Sequence[str], where: str, *values: Any) -> list[list[Any]]:
        found, _ = _execute(f"SELECT {_quoted(columns)} FROM {self.name} WHERE {where}", values)
        rows, readers, database = list(map(list, found)), _readers(self._model, tuple(columns)), _database()
        for row in rows:
            for place, read in readers:
                row[place] = read(row[place], database)
        return rows

    def rows(self, where: str, *values: Any) -> list[Row]:
        columns = tuple(self._fields)
        found = self.values(columns, where, *values)
        return [self._model.from_db(DEFAULT_DB_ALIAS, columns, row) for row in found]

    def locked_rows(self, where: str, *values: Any) -> list[Row]:
        """SQLite has one writer at a time anyway."""
        lock = " FOR NO KEY UPDATE" if _database().features.has_select_for_update else ""
        return self.rows(where + lock, *values)

    def count(self, where: str, *values: Any) -> int:
        return int(_execute(f"SELECT COUNT(*) FROM {self.name} WHERE {where}", values)[0][0][0])

    def exists(self, where: str, *values: Any) -> bool:
        return bool(_execute(f"SELECT 1 FROM {self.name} WHERE {where} LIMIT 1", values)[0])

    def update(self, changes: dict[str, Any], where: str, *values: Any, counting: str = "") -> int:
        """`counting` names a column that goes up by one."""
        database = _database()
        settings = [f'"{column}" = %s' for column in changes]
        settings += [f"{counting} = {counting} + 1"] if counting else []
        stored = [self._stored(column, value, database) for column, value in changes.items()]
        return _execute(f"UPDATE {self.name} SET {', '.join(settings)} WHERE {where}", [*stored, *values])[1]

    def delete(self, where: str, *values: Any) -> int:
        """Nothing cascades."""
        return _execute(f"DELETE FROM {self.name} WHERE {where}", values)[1]

    def create(self, rows: Sequence[Row]) -> None:
        """Their keys stay unset."""
        columns = [column for column, field in self._fields.items() if not field.primary_key]
        self.insert({column: getattr(row, column) for column in columns} for row in rows)

    def insert(self, rows: Iterable[dict[str, Any]], unique: Sequence[str] = ()) -> None:
        """All rows name the same columns. One that repeats the `unique` columns replaces the stored one."""
        if not (given := list(rows)):
            return
        database, ending = _database(), ""
        defaults = {
            column: field.get_default()
            for column, field in self._fields.items()
            if column not in given[0] and not field.primary_key
        }
        columns = [*given[0], *defaults]
        if unique:
            settings = ", ".join(f'"{name}" = EXCLUDED."{name}"' for name in given[0] if name not in unique)
            ending = f" ON CONFLICT ({_quoted(unique)}) DO UPDATE SET {settings}"
        opening = f"INSERT INTO {self.name} ({_quoted(columns)}) VALUES"
        batch = _VALUES_PER_QUERY // len(columns)
        for start in range(0, len(given), batch):
            some = [{**defaults, **row} for row in given[start : start + batch]]
            _execute(
                f"{opening} {', '.join(['%s'] * len(some))}{ending}",
                [[self._stored(column, row[column], database) for column in columns] for row in some],
            )
