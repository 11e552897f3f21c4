"""The parts of a data set that format versions 1 and 2 store alike. Their names in the file never change."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from oddsift import data
from oddsift.project.archive import ArchiveReader, ArchiveWriter

JsonObject = Mapping[str, Any]


def store_content(writer: ArchiveWriter, content: data.Content) -> JsonObject:
    write_array = writer.write_array

    def store_graph(graph: data.Graph) -> JsonObject:
        edges, weights = write_array(graph.edges), write_array(graph.weights)
        return {
            "nodes": graph.nodes,
            "edges": edges,
            "weights": weights,
            "directed": graph.directed,
            "labels": graph.labels,
        }

    value: dict[str, Any]
    match content:
        case data.Table(names, values, levels, constants, bounds):
            content_type = "profiles" if isinstance(content, data.Profiles) else "table"
            value = {"names": names, "values": write_array(values), "levels": dict(levels)}
            value |= {"constants": dict(constants), "bounds": None if bounds is None else write_array(bounds)}
        case data.Curves(axis, values, channels, label, descending):
            content_type, value = (
                "curves",
                {"axis": write_array(axis), "values": write_array(values), "channels": channels},
            )
            value |= {"axis_label": label, "descending": descending}
        case data.Shapes(points, closed, landmarks):
            content_type, value = (
                "shapes",
                {"points": list(map(write_array, points)), "closed": closed, "landmarks": landmarks},
            )
        case data.Images(files, previews, low, high, features):
            content_type, value = "images", {"files": [{"path": file.path, "page": file.page} for file in files]}
            value |= {
                "previews": list(map(write_array, previews)),
                "low": low,
                "high": high,
                "features": writer.write_arrays(features),
            }
        case data.Graphs(graphs):
            content_type, value = "graphs", {"graphs": list(map(store_graph, graphs))}
        case data.Nodes(single_graph):
            content_type, value = "nodes", {"graph": store_graph(single_graph)}
        case data.Distances(matrix):
            content_type, value = "distances", {"matrix": write_array(matrix)}
    return {"form": content_type, "value": value}


def load_content(reader: ArchiveReader, stored: JsonObject) -> data.Content:
    read_array, value = reader.read_array, stored["value"]

    def load_graph(record: JsonObject) -> data.Graph:
        edges, weights = read_array(record["edges"]), read_array(record["weights"])
        return data.Graph(tuple(record["nodes"]), edges, weights, record["directed"], tuple(record["labels"]))

    match stored["form"]:
        case "table" | "profiles":
            table = data.Table if stored["form"] == "table" else data.Profiles
            levels = {name: tuple(names) for name, names in value["levels"].items()}
            bounds = read_array(value["bounds"]) if value.get("bounds") else None
            return table(tuple(value["names"]), read_array(value["values"]), levels, value.get("constants", {}), bounds)
        case "curves":
            channels = tuple(value["channels"])
            return data.Curves(
                read_array(value["axis"]),
                read_array(value["values"]),
                channels,
                value["axis_label"],
                value["descending"],
            )
        case "shapes":
            return data.Shapes(tuple(map(read_array, value["points"])), value["closed"], value["landmarks"])
        case "images":
            files = tuple(data.ImageFile(file["path"], file["page"]) for file in value["files"])
            previews = tuple(map(read_array, value["previews"]))
            return data.Images(files, previews, value["low"], value["high"], reader.read_arrays(value["features"]))
        case "graphs":
            return data.Graphs(tuple(map(load_graph, value["graphs"])))
        case "nodes":
            return data.Nodes(load_graph(value["graph"]))
        case "distances":
            return data.Distances(read_array(value["matrix"]))
    raise ValueError("an unknown kind of data")


def store_columns(writer: ArchiveWriter, frame: pd.DataFrame) -> Any:
    """Store numeric columns in one array per dtype, so that 20,000 genes do not need 20,000 members."""
    numbers = frame.select_dtypes("number")
    names_by_type: dict[Any, list[str]] = {}
    for name, dtype in numbers.dtypes.items():
        names_by_type.setdefault(dtype if isinstance(dtype, np.dtype) else np.dtype(float), []).append(name)
    return {
        "rows": len(frame),
        "names": list(frame.columns),
        "numbers": [
            {"names": names, "values": writer.write_array(numbers[names].to_numpy(dtype))}
            for dtype, names in names_by_type.items()
        ],
        "texts": {
            name: writer.write_texts(pd.Index(frame[name])) for name in frame.columns.difference(numbers.columns)
        },
    }


def _load_columns(reader: ArchiveReader, stored: Mapping[str, Any]) -> pd.DataFrame:
    texts = {name: reader.read_texts(member) for name, member in stored["texts"].items()}
    parts = [pd.DataFrame(texts, index=pd.RangeIndex(stored["rows"]))]
    parts += [
        pd.DataFrame(reader.read_array(part["values"]), columns=part["names"], copy=False) for part in stored["numbers"]
    ]
    return pd.concat(parts, axis=1)[stored["names"]]


def load_options(stored: JsonObject) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}


def store_notes(notes: Sequence[data.Note]) -> list[JsonObject]:
    return [{"text": note.text, "warning": note.warning, "sheets": note.sheets} for note in notes]


def load_notes(stored: Sequence[JsonObject]) -> tuple[data.Note, ...]:
    return tuple(data.Note(note["text"], note["warning"], tuple(note.get("sheets", ()))) for note in stored)


def load_dataset(reader: ArchiveReader, stored: JsonObject) -> data.Dataset:
    """Load a dataset without its `sheet`."""
    origin, import_log = stored["source"], stored["receipt"]
    options = load_options(origin["options"])
    part = origin.get("sheet", options.get("sheet", "")), origin.get("block", options.get("block", 1))
    skipped = tuple(data.Skipped(entry["name"], entry["why"]) for entry in import_log["skipped"])
    return data.Dataset(
        load_content(reader, stored["content"]),
        reader.read_texts(stored["ids"]),
        _load_columns(reader, stored["columns"]),
        stored["roles"],
        data.Source(origin["name"], tuple(origin["paths"]), origin["sha256"], options, *part),
        data.ImportLog(load_notes(import_log["notes"]), skipped),
    )
