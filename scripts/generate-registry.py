#!/usr/bin/env python3
"""Prints src/core/registry/table.rs. Usage: generate-registry.py PATH/TO/vk.xml"""

import re
import sys
import xml.etree.ElementTree as ET
from collections import defaultdict
from dataclasses import dataclass

FEATURES2 = "VkPhysicalDeviceFeatures2"
AGGREGATE = re.compile(r"VkPhysicalDeviceVulkan\d+Features")
VERSION = re.compile(r"VK_(?:[A-Z]+_)?VERSION_(\d+)_(\d+)")
SYSTEMS = {
    **dict.fromkeys([None, "provisional"], "Any"),
    **dict.fromkeys(["xlib", "xlib_xrandr", "xcb", "wayland", "directfb"], "Linux"),
    "win32": "Windows",
}

# Alternatives, each a list of versions and extensions that are needed together.
Needs = list[list[str]]
# A name, its standing, and its place in its own struct and in an aggregate.
FeatureRow = tuple[str, int, str, str]


@dataclass
class Struct:
    name: str
    stype: int
    sizes: tuple[int, int]
    bits: list[str]
    needs: Needs


class TextPool:
    """The table's one string, in which each distinct text stands once."""

    def __init__(self) -> None:
        self.starts: dict[str, int] = {}
        self.length = 0

    def __call__(self, text: str) -> str:
        if text not in self.starts:
            self.starts[text] = self.length
            self.length += len(text)
        return f"Text({self.starts[text]}, {len(text)})"


def for_vulkan(element: ET.Element, attribute: str = "api") -> bool:
    return "vulkan" in element.get(attribute, "vulkan").split(",")


def short(name: str) -> str:
    version = VERSION.fullmatch(name)
    return f"{version[1]}.{version[2]}" if version else name


def both(left: Needs, right: Needs) -> Needs:
    return [list(dict.fromkeys(a + b)) for a in left for b in right]


def parse_depends(expression: str | None) -> Needs:
    """Multiplies out an expression in which + is "and", a comma is "or", and both bind alike."""
    tokens = re.findall(r"[\w:]+|[(),+]", expression or "")

    def operand() -> Needs:
        token = tokens.pop(0)
        return sequence() if token == "(" else [[short(token)]]

    def sequence() -> Needs:
        result = operand()
        while tokens and (operator := tokens.pop(0)) != ")":
            result = both(result, operand()) if operator == "+" else result + operand()
        return result

    return sequence() if tokens else [[]]


def standing(name: str) -> int:
    """Core first, then Khronos, multi-vendor and single-vendor extensions."""
    if name[0].isdigit():
        return 0
    return {"KHR": 1, "EXT": 2}.get(name.split("_")[1], 3)


def show_needs(needs: Needs) -> str:
    ranked = sorted(needs, key=lambda names: sum(map(standing, names)))
    return "|".join(dict.fromkeys("+".join(names) for names in ranked))


class Registry:
    def __init__(self, path: str) -> None:
        self.root = ET.parse(path).getroot()
        self.types = {
            t.get("name") or t.findtext(".//name"): t
            for t in self.root.findall("types/type")
            if for_vulkan(t)
        }
        self.extensions = [
            e for e in self.root.findall("extensions/extension") if for_vulkan(e, "supported")
        ]
        self.stypes = {
            e.get("name"): int(e.get("value"))
            for e in self.root.findall("enums[@name='VkStructureType']/enum[@value]")
        }
        self.providers: dict[str, Needs] = defaultdict(list)
        self.demands: list[tuple[Needs, ET.Element]] = []
        for owner in [*filter(for_vulkan, self.root.findall("feature")), *self.extensions]:
            for block in filter(for_vulkan, owner.findall("require")):
                self.read_block(owner, block)

    def read_block(self, owner: ET.Element, block: ET.Element) -> None:
        for enum in block.findall("enum[@extends='VkStructureType']"):
            if enum.get("offset"):
                first = 10**9 + (int(enum.get("extnumber") or owner.get("number")) - 1) * 1000
                self.stypes[enum.get("name")] = first + int(enum.get("offset"))
            elif enum.get("value"):
                self.stypes[enum.get("name")] = int(enum.get("value"))
        needs = both([[short(owner.get("name"))]], parse_depends(block.get("depends")))
        self.demands += [(needs, tag) for tag in block.findall("feature")]
        for used in block.findall("type"):
            name = used.get("name")
            self.providers[self.types[name].get("alias", name)] += needs

    def members(self, name: str) -> list[ET.Element]:
        """Flattened, so that Features2 is a header and booleans like the other feature structs."""
        flat = []
        for member in filter(for_vulkan, self.types[name].findall("member")):
            nested = member.findtext("type") == "VkPhysicalDeviceFeatures"
            flat += self.members("VkPhysicalDeviceFeatures") if nested else [member]
        return flat

    def member_size(self, member: ET.Element, pointer: int) -> int:
        kind = self.types[member.findtext("type")]
        if "[" not in "".join(member.itertext()):
            if "*" in member.find("type").tail or kind.get("category") == "funcpointer":
                return pointer
            base = kind.findtext("type") or kind.get("name")
            if kind.get("category") == "enum" or base in ("uint32_t", "VkFlags"):
                return 4
        sys.exit(f"cannot size the member {member.findtext('name')}")

    def size(self, members: list[ET.Element], pointer: int) -> int:
        end = 0
        for size in (self.member_size(member, pointer) for member in members):
            end += -end % size + size
        return end + -end % pointer

    def device_structs(self) -> list[Struct]:
        structs = []
        for name, element in self.types.items():
            extends = element.get("structextends", "").split(",")
            if "VkDeviceCreateInfo" not in extends or not self.providers[name]:
                continue
            members = self.members(name)
            has_bits = name == FEATURES2 or FEATURES2 in extends
            if has_bits and any(m.findtext("type") != "VkBool32" for m in members[2:]):
                sys.exit(f"{name} holds more than booleans")
            structs.append(
                Struct(
                    name,
                    self.stypes[members[0].get("values")],
                    (self.size(members, 4), self.size(members, 8)),
                    [m.findtext("name") for m in members[2:]] if has_bits else [],
                    [[]] if name == FEATURES2 else self.providers[name],
                )
            )
        return sorted(structs, key=lambda struct: struct.stype)


def feature_rows(structs: list[Struct]) -> list[FeatureRow]:
    aggregated = {
        bit: f"at({struct.stype}, {index})"
        for struct in structs
        if AGGREGATE.fullmatch(struct.name)
        for index, bit in enumerate(struct.bits)
    }
    rows = []
    for struct in (s for s in structs if not AGGREGATE.fullmatch(s.name)):
        rank = min(sum(map(standing, names)) for names in struct.needs)
        for index, bit in enumerate(struct.bits):
            absorbed = rank == 0 and struct.name != FEATURES2
            aggregate = aggregated.pop(bit) if absorbed else "None"
            rows.append((bit, rank, f"at({struct.stype}, {index})", aggregate))
    rows += [(bit, 0, "None", aggregate) for bit, aggregate in aggregated.items()]
    return sorted(rows, key=lambda row: (row[0].lower(), row[1]))


def demand_rows(registry: Registry, structs: list[Struct], features: list[FeatureRow], text: TextPool) -> list[str]:
    """Each <feature> tag: where all of some terms hold, a device must have one of some features."""
    stypes = {struct.name: struct.stype for struct in structs}
    stypes["VkPhysicalDeviceFeatures"] = stypes[FEATURES2]

    def term(name: str) -> str:
        if "::" not in name:
            return name
        struct, member = name.split("::")
        place = f"at({stypes[registry.types[struct].get('alias', struct)]},"
        return next(f"#{n}" for n, row in enumerate(features) if row[0] == member and place in row[2] + row[3])

    rows = {}
    for conditions, tag in registry.demands:
        any_of = [f"{tag.get('struct')}::{name}" for name in tag.get("name").split(",")]
        for condition in conditions:
            encoded = f"demand({text('+'.join(map(term, condition)))}, {text('+'.join(map(term, any_of)))}),"
            rows[encoded] = f"{encoded} // {'+'.join(name.split('::')[-1] for name in condition)}: {tag.get('name')}"
    return list(rows.values())


def core_version(extension: ET.Element) -> str | None:
    promoted = extension.get("promotedto", "")
    return short(promoted) if VERSION.fullmatch(promoted) else None


def cautious(needs: Needs, cores: dict[str, str | None]) -> Needs:
    """Where the registry lets a version stand in for an extension that it does not yet contain,
    the validation layer still demands the extension. So that version alone is not enough."""
    named = list(dict.fromkeys(name for names in needs for name in names if cores.get(name)))
    return [
        names + [name for name in named if cores[name] > names[0]]
        if len(names) == 1 and standing(names[0]) == 0
        else names
        for names in needs
    ]


def extension_row(extension: ET.Element, cores: dict[str, str | None], text: TextPool) -> str:
    level = extension.get("type").capitalize()
    system = SYSTEMS.get(extension.get("platform"), "Other")
    version = core_version(extension)
    core = f"Some(Api({version.replace('.', ', ')}))" if version else "None"
    needs = show_needs(cautious(parse_depends(extension.get("depends")), cores))
    name = extension.get("name")
    return f"extension({text(name)}, {level}, {system}, {core}, {text(needs)}), // {name} {needs}".rstrip()


def print_table(name: str, row_type: str, rows: list[str]) -> None:
    print(f"\npub static {name}: [{row_type}; {len(rows)}] = [")
    print("\n".join(f"    {row}" for row in rows))
    print("];")


def main(path: str) -> None:
    registry = Registry(path)
    structs = registry.device_structs()
    patch = "".join(registry.types["VK_HEADER_VERSION"].itertext()).split()[-1]
    print(f"//! Generated by scripts/generate-registry.py from vk.xml revision {patch}. Do not edit.")
    print("//! The Vulkan registry is by The Khronos Group Inc., under Apache-2.0 OR MIT.\n")
    print("use super::Level::{Device, Instance};")
    print("use super::System::{Any, Linux, Other, Windows};")
    print("use super::{Api, Demand, Extension, Feature, Structure, Text, at, demand, extension, feature, structure};")
    text = TextPool()
    struct_rows = [
        f"structure({s.stype}, {s.sizes[0]}, {s.sizes[1]}, {len(s.bits)}, "
        f"{text(show_needs(s.needs))}), // {s.name} {show_needs(s.needs)}".rstrip()
        for s in structs
    ]
    print_table("STRUCTURES", "Structure", struct_rows)
    features = feature_rows(structs)
    print_table("FEATURES", "Feature", [f"feature({text(it[0])}, {it[2]}, {it[3]}), // {it[0]}" for it in features])
    extensions = sorted(registry.extensions, key=lambda e: e.get("name").lower())
    cores = {e.get("name"): core_version(e) for e in extensions}
    print_table("EXTENSIONS", "Extension", [extension_row(e, cores, text) for e in extensions])
    print_table("DEMANDS", "Demand", demand_rows(registry, structs, features, text))
    print('\npub(super) static TEXT: &str = "\\')
    print("\n".join(f"    {piece}\\" for piece in text.starts if piece))
    print('";')


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
