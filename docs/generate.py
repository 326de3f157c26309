"""Write `reference.md` from the schema. Usage: python docs/generate.py"""

import json
from pathlib import Path

import simlab
from simlab.scenario.schema.fault_kinds import KINDS

HEADER = """\
# Scenario reference

Generated from the schema by `python docs/generate.py`. For units, see [Scenarios](scenarios.md).
"""


def section_of(node):
    """The mapping of settings inside a key's value, and how its entries are reached."""
    if "$ref" in node:
        return node["$ref"].rpartition("/")[2], ""
    for key, suffix in (("additionalProperties", ".NAME"), ("items", "[]")):
        if isinstance(node.get(key), dict) and (found := section_of(node[key])):
            return found[0], suffix + found[1]
    return next(filter(None, map(section_of, node.get("anyOf", []))), None)


def type_of(node):
    if "x-unit" in node:
        return node["x-unit"]
    if "enum" in node:
        return ", ".join(f"`{word}`" for word in node["enum"]) if len(node["enum"]) < 9 else "kind"
    options = [option for option in node.get("anyOf", []) if option.get("type") != "null"]
    names = {"object": "mapping", "array": "list", "boolean": "true or false", "string": "text"}
    return type_of(options[0]) if options else names.get(node.get("type"), node.get("type", "any"))


def row(key, node, kind):
    default = node.get("default")
    written = default if isinstance(default, str) else json.dumps(default).removesuffix(".0")
    shown = "" if default is None else f"`{written}`"
    return f"| `{key}` | {kind} | {shown} | {' '.join(node.get('description', '').split())} |"


def sections(schema, node, path, seen):
    title = f"`{path}`" if path else "Top level"
    lines, below = (
        [f"\n## {title}\n", "| Key | Value | Default | Meaning |", "|---|---|---|---|"],
        [],
    )
    for key, child in node["properties"].items():
        name, suffix = section_of(child) or ("", "")
        kind = type_of(child)
        if name.startswith("BoundsSpec"):
            kind = "`{at_least, at_most}`"
        elif name:
            if name not in seen:
                seen[name] = f"{path}.{key}{suffix}".lstrip(".")
                below.append(name)
            kind = f"see `{seen[name]}`"
        lines.append(row(key, child, kind))
    for name in below:
        lines += sections(schema, schema["$defs"][name], seen[name], seen)
    return lines


def reference():
    schema = simlab.json_schema()
    lines = [HEADER.rstrip(), *sections(schema, schema, "", {})]
    lines += [
        "\n## Fault kinds\n",
        "| Kind | Strikes | Settings and defaults | Effect |",
        "|---|---|---|---|",
    ]
    for name, kind in KINDS.items():
        defaults = (f"`{key}: {value}`" for key, value in kind.defaults.items())
        settings = ", ".join(defaults).replace("inf`", "never`").replace(".0`", "`").lower()
        lines.append(f"| `{name}` | {kind.site.value} | {settings} | {kind.meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")
