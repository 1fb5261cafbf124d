"""Which of a file's columns fill which fields of an object, and which are skipped."""

from collections.abc import Collection, Mapping

from milepost.definitions.schema import Field, ObjectSchema
from milepost.errors import Invalid, did_you_mean
from milepost.formats.faults import quoted
from milepost.formats.headers import check_distinct, check_key, fold, listed, match_names, misspelled, no_such_field
from milepost.formats.records import Records, check_width
from milepost.limits import Limits


class FileColumns:
    def __init__(self, schema: ObjectSchema, rename: Mapping[str, str], skip: Collection[str], limits: Limits) -> None:
        """`rename` gives the field of each column whose name is not the field's."""
        self._schema, self._limits = schema, limits
        self._fields = {field.name: field for field in schema.fields}
        self._skip, self._rename = set(map(fold, skip)), {}
        self._chosen = [*rename, *skip]
        for (column, wanted), field in zip(
            rename.items(), match_names(list(rename.values()), self._fields), strict=True
        ):
            if field is None:
                raise Invalid(f"--rename: {no_such_field(wanted, schema)}")
            self._rename[fold(column)] = field
        self._seen: dict[str, str | None] = {}

    @property
    def expected(self) -> list[str]:
        return [*self._fields, *self._chosen]

    @property
    def skipped(self) -> list[str]:
        return [name for name, field in self._seen.items() if field is None]

    def fields_of(self, records: Records) -> list[Field | None]:
        names = [column.name for column in records.columns]
        filled = [
            None if fold(name) in self._skip else self._rename.get(fold(name), field)
            for name, field in zip(names, match_names(names, self._fields), strict=True)
        ]
        check_distinct(names, filled)
        self._seen.update(zip(names, filled, strict=True))
        check_width(len(self._seen), self._limits)
        return [self._fields[field] if field else None for field in filled]

    def check(self) -> None:
        """Judges all the columns seen so far. In JSON, that is only complete at the end of the file."""
        names, filled = list(self._seen), set(self._seen.values())
        folded = set(map(fold, names))
        for chosen in self._chosen:
            if fold(chosen) not in folded:
                raise Invalid(f"There is no column {quoted(chosen)} to skip or rename.{did_you_mean(chosen, names)}")
        unfilled = [field for field in self._fields if field not in filled]
        for name in self.skipped:
            if fold(name) not in self._skip and (field := misspelled(name, unfilled)):
                raise Invalid(
                    f"The column {quoted(name)} matches no field. Did you mean {quoted(field)}? "
                    f"If so, give --rename {quoted(f'{name}={field}')}. If not, give --skip {quoted(name)}."
                )
        if filled <= {None}:
            raise Invalid(
                f"No column matches a field of object {quoted(self._schema.name)}. The columns are {listed(names)}, "
                f"and the fields {listed(list(self._fields))}. Give --rename COLUMN=FIELD. "
                "A table needs a header, and JSON needs its records in an array at the top."
            )
        check_key(names, filled, self._schema)
