"""Notes what OpenSim reads from each TRC and MOT file in the folder. Its native code gets a process to itself."""

import json
from pathlib import Path

import opensim

tables = {}
for path in [*Path.cwd().glob("*.trc"), *Path.cwd().glob("*.mot")]:
    if path.suffix == ".trc":
        table = opensim.TimeSeriesTableVec3(str(path))
        flat, about = table.flatten(), {key: table.getTableMetaDataAsString(key) for key in ("Units", "DataRate")}
        opensim.TRCFileAdapter.write(table, f"{path}.again")
    else:
        table = flat = opensim.TimeSeriesTable(str(path))
        storage = opensim.Storage(str(path))
        about = {"in_degrees": storage.isInDegrees(), "rows": storage.getSize()}
    columns = {"time_s": table.getIndependentColumn(), "labels": table.getColumnLabels()}
    tables[path.name] = about | columns | {"values": flat.getMatrix().to_numpy().tolist()}
Path("tables.json").write_text(json.dumps(tables))
