"""An edge table as GraphML, streamed a column at a time. networkx builds the whole tree first, in 3 kB an edge."""

from html import escape
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgrn.io.output import open_output

TYPES = {"f": "double", "i": "long", "b": "boolean"}
ROWS = 8_000  # formatted at once: their text stays in the processor's cache


def _escaped(column: pd.Series) -> pa.Array:
    """Numbers as they are, and each distinct text escaped once; null where missing."""
    if column.dtype.kind in TYPES:
        return pa.array(column, from_pandas=True)
    codes, values = pd.factorize(column)
    texts = pa.array([escape(value) for value in values], pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), texts)


def write_graphml(edges: pd.DataFrame, path: Path) -> None:
    """Columns other than regulator and target become edge attributes. Cytoscape labels nodes by "name"."""
    columns = edges.columns.drop(["regulator", "target"])
    head = ['<?xml version="1.0" encoding="UTF-8"?>', '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">']
    head += ['<key id="name" for="node" attr.name="name" attr.type="string"/>']
    for number, name in enumerate(columns):
        kind = TYPES.get(edges[name].dtype.kind, "string")
        head += [f'<key id="e{number}" for="edge" attr.name="{escape(name)}" attr.type="{kind}"/>']
    head += ['<graph edgedefault="directed">']
    arrays = [_escaped(edges[name]) for name in ("regulator", "target", *columns)]
    genes = dict.fromkeys(gene for ends in arrays[:2] for gene in ends.dictionary.to_pylist())
    head += [f'<node id="{gene}"><data key="name">{gene}</data></node>' for gene in genes]
    join = pc.binary_join_element_wise  # its last argument is the separator
    with open_output(path) as file:
        file.write(("\n".join(head) + "\n").encode())
        for start in range(0, len(edges), ROWS):
            source, target, *texts = (array[start : start + ROWS].cast(pa.string()) for array in arrays)
            data = [join(f'<data key="e{k}">', text, "</data>", "") for k, text in enumerate(texts)]
            ends = '<edge source="', source, '" target="', target, '">'
            lines = join(*ends, *data, "</edge>\n", "", null_handling="skip")
            file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer())
        file.write(b"</graph>\n</graphml>\n")
