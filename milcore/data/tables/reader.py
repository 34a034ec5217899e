"""The reader of tables with one row per instance."""

from collections.abc import Sequence

from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile
from milcore.data.files.split_files import claim_files, read_parts
from milcore.data.reader import ClaimedFiles, Reader
from milcore.data.tables.options import TableOptions
from milcore.progress import Progress


class TableReader(Reader[TableOptions]):
    name, title, Options = "table", "A table of instances", TableOptions

    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        return claim_files(entries, name)

    def read(self, claim: ClaimedFiles, options: TableOptions, progress: Progress) -> Dataset:
        from milcore.data.tables.instances import dataset_from, table_of
        from milcore.data.tables.roles import assign_roles

        columns, wanted = options.columns, options.feature_names

        def read_one(entry: SourceFile) -> Dataset:
            nonlocal columns, wanted
            table, stated = table_of(claim, entry, options)
            roles = assign_roles(table, stated | columns, wanted)
            data = dataset_from(table, roles, options)
            if entry is claim.files[0]:  # the other parts follow the training part
                columns, wanted = data.recipe["columns"] | options.columns, data.feature_names
                columns = {name: role for name, role in columns.items() if name != "{bag}"}
            features = [name for name, role in roles.items() if role == "feature"]
            for column, feature in zip(features, data.feature_names, strict=False):
                if options.columns.get(column) == "feature" and options.feature_names is None:
                    data.recipe["columns"] |= dict.fromkeys((column, feature), "feature")
            return data

        return read_parts(claim.files[:1] if claim.bags else claim.files, read_one)
