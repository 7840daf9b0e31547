"""The benchmark behind scripts/bench.sh. Every sample is a fresh process, and the contenders take turns."""

import argparse
import json
import operator
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
MESA_MANIFEST = Path("/usr/share/vulkan/implicit_layer.d/VkLayer_MESA_device_select.json")
JOB = json.dumps({"api": 3, "scenario": "time"})
QUERYING_JOB = json.dumps(json.loads(JOB) | {"query": "extensions"})
WAITING_JOB = json.dumps({"scenario": {"steps": [{"instance": {"api": 3}}, {"device": 0}]}})
WARM_UP = 3

# Identical cards are the dear case: only their extension lists lead to the addresses that order them.
MACHINES: dict[str, list[str]] = {
    "4 twins": ["a100"] * 4,
    "64 twins": ["a100"] * 64,
    "640 twins": ["a100"] * 640,
    "2 unlike": ["iris", "rtx3060"],
    "4 unlike": ["iris", "rtx3060", "rtx4090", "rx580"],
    "lavapipe": [],
}


@dataclass
class Contender:
    environment: dict[str, str]
    launcher: list[str] = field(default_factory=list)
    job: str = JOB
    samples: list[dict[str, float]] = field(default_factory=list)

    def values(self, figure: str) -> list[float]:
        return [sample[figure] for sample in self.samples[WARM_UP:]]

    def against(self, base: "Contender", figure: str, compare: Callable[[float, float], float]) -> float:
        """The median of the comparisons within each round, which cancels drift."""
        return statistics.median(map(compare, self.values(figure), base.values(figure)))

    def cell(self, figure: str, digits: int = 0) -> str:
        """The median, and half the distance between the quartiles."""
        low, middle, high = statistics.quantiles(self.values(figure))
        return f"{middle:,.{digits}f} ± {(high - low) / 2:,.{digits}f}"


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |", flush=True)


@contextmanager
def crowd(commands: list[list[str]], environment: dict[str, str]) -> Iterator[set[int]]:
    """Keeps a process of each command alive, and gives their IDs. Each must print "holding", and then wait for input."""
    silence, never_written = os.pipe()
    processes: list[subprocess.Popen[bytes]] = []
    try:
        for command in commands:
            process = subprocess.Popen(command, env=environment, stdin=silence, stdout=subprocess.PIPE)
            processes.append(process)
            assert process.stdout
            with process.stdout:
                assert any(b"holding" in line for line in process.stdout), command
        yield {process.pid for process in processes}
    finally:
        for process in processes:
            process.kill()
            process.wait()
        os.close(silence)
        os.close(never_written)


class Bench:
    def __init__(self, built: Path, new_stack: Path, scratch: Path, rounds: int, machines: list[str]) -> None:
        self.built, self.scratch, self.rounds, self.machines = built, scratch, rounds, machines
        self.prefixes = {"system": Path("/usr"), "new": new_stack}

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def environment(self, stack: str, **variables: object) -> dict[str, str]:
        common = {"HOME": self.scratch, "XDG_CONFIG_DIRS": self.scratch, "XDG_DATA_DIRS": self.scratch}
        if stack == "new":
            common["LD_LIBRARY_PATH"] = self.prefixes[stack] / "lib"
        return {name: str(value) for name, value in (common | variables).items()}

    def simulated_driver(self, models: list[str]) -> Path:
        devices = (f'{{ model = "{it}", bus = {bus}, extension_count = 200 }}' for bus, it in enumerate(models))
        library = self.write("driver/libsim.so.toml", f"device = [{', '.join(devices)}]").with_suffix("")
        shutil.copy(self.built / "examples/libsim_driver.so", library)
        driver = {"library_path": str(library), "api_version": "1.4.341"}
        return self.write("driver/sim.json", json.dumps({"file_format_version": "1.0.0", "ICD": driver}))

    def layer_folders(self) -> dict[str, Path]:
        manifests = {"no layer": None, "Mesa's": MESA_MANIFEST.read_text()}
        libraries = {"empty": "examples/libempty_layer.so", "0.4.0": "examples/libbaseline.so", "vkpick": "examples/libinstalled.so"}
        for name, library in libraries.items():
            manifest = json.loads((CHECKOUT / "layer.json").read_text())
            manifest["layer"]["library_path"] = str(self.built / library)
            if name != "empty":
                queries = [f"vkEnumerateInstance{it}" for it in ["LayerProperties", "ExtensionProperties"]]
                manifest["layer"]["pre_instance_functions"] = {query: f"vkpick_{query}" for query in queries}
            manifests[name] = json.dumps(manifest)
        for name, text in manifests.items():
            if text:
                self.write(f"{name}/vulkan/implicit_layer.d/layer.json", text)
        return {name: self.scratch / name for name in ["no layer", "empty", "Mesa's", "0.4.0", "vkpick"]}

    def race(self, contenders: dict[str, Contender], rounds: int) -> dict[str, Contender]:
        turn = list(contenders.values())
        for _ in range(WARM_UP + rounds):
            turn = turn[1:] + turn[:1]
            for contender in turn:
                command = [*contender.launcher, str(self.built / "examples/headless"), contender.job]
                start = time.time_ns()
                output = subprocess.run(command, env=contender.environment, capture_output=True, check=True)
                sample = json.loads(output.stdout.removeprefix(b"REPORT"))
                contender.samples.append(sample | {"launch_ms": (sample["ready_ns"] - start) / 1e6})
        return contenders

    def layers(self, job: str = QUERYING_JOB) -> None:
        folders = self.layer_folders()
        results: dict[str, dict[str, Contender]] = {}
        for stack, prefix in self.prefixes.items():
            lavapipe = next(it for it in prefix.glob("share/vulkan/icd.d/lvp_icd*") if "i686" not in it.name)
            for machine, models in ((name, MACHINES[name]) for name in self.machines):
                # Loading LLVM takes 15 ms, whose spread would drown the rest, so it happens before the clock starts.
                variables = {"VK_DRIVER_FILES": self.simulated_driver(models)} if models else {
                    "VK_DRIVER_FILES": lavapipe,
                    "LD_PRELOAD": "libvulkan_lvp.so",
                }
                contenders = {
                    name: Contender(self.environment(stack, XDG_DATA_DIRS=folder, **variables), job=job)
                    for name, folder in folders.items()
                }
                results[f"{stack}, {machine}"] = self.race(contenders, max(self.rounds // (1 + len(models) // 16), 7))

        def added(case: str, name: str, figure: str) -> float:
            return results[case][name].against(results[case]["no layer"], figure, operator.sub)

        def table(title: str, figure: str, digits: int, derived: dict[str, Callable[[str], str]]) -> None:
            layers = list(folders)[1:]
            rows = [
                [case, contenders["no layer"].cell(figure, digits)]
                + [f"{added(case, name, figure):+,.{digits}f}" for name in layers]
                + [compute(case) for compute in derived.values()]
                for case, contenders in results.items()
            ]
            print_table(title, ["stack, devices", *folders, *derived], rows)

        def against(name: str) -> Callable[[str], str]:
            def ratio(case: str) -> str:
                theirs = added(case, name, "start_up_us")
                return f"{added(case, 'vkpick', 'start_up_us') / theirs:.2f}" if theirs > 0 else "n/a"

            return ratio

        ratios = {f"÷ {name}": against(name) for name in ["Mesa's", "0.4.0"]}
        table("From the first Vulkan call to the device, in µs", "start_up_us", 0, ratios)
        table("One more enumeration (count and fill), in µs", "repeat_us", 1, {})
        table("Resident memory, in KiB", "resident_kib", 0, {})
        table("Private memory, in KiB", "private_kib", 0, {})

        def growth(stack: str) -> str:
            many, few = (added(f"{stack}, {count} twins", "vkpick", "start_up_us") for count in [640, 64])
            return f"{many / few:.1f}"

        if {"64 twins", "640 twins"} <= set(self.machines):
            rows = [[stack, growth(stack)] for stack in self.prefixes]
            print_table("What vkpick adds at 640 devices ÷ at 64", ["stack", "start-up"], rows)

    def no_query(self) -> None:
        print("\nThe same for a program that makes no query before its instance")
        self.layers(JOB)

    def skip_drivers(self) -> None:
        vkpick = str(self.built / "vkpick")
        job = QUERYING_JOB
        driver = self.simulated_driver(MACHINES["4 unlike"])
        rows = []
        for stack in self.prefixes:
            for kept in ["", "intel_icd", "radeon_icd"]:
                home = self.scratch / f"home-{stack}-{kept}"
                plain = self.environment(stack, XDG_DATA_DIRS="/usr/share", VK_ADD_DRIVER_FILES=driver)
                installed = plain | {"HOME": str(home), "VKPICK_SKIP_DRIVERS": "1"}
                # These drivers have no GPU here. One stays if it shares its manifest's name with the simulated one.
                for manifest in Path("/usr/share/vulkan/icd.d").glob(f"{kept}.*") if kept else []:
                    installed["VK_ADD_DRIVER_FILES"] = str(self.write(f"kept/{manifest.name}", driver.read_text()))
                subprocess.run([vkpick, "install"], env=installed, capture_output=True, check=True)
                contenders = {
                    "no vkpick": Contender(plain, job=job),
                    "installed": Contender(installed, job=job),
                    "run": Contender(installed, [vkpick, "run", "--skip-drivers", "--"], job),
                }
                base, *ours = self.race(contenders, max(self.rounds // 5, 9)).values()
                row = [f"{stack}, {kept or 'none'}", base.cell("launch_ms", 1), base.cell("resident_kib")]
                figures = [(ours[0], "start_up_us"), (ours[0], "resident_kib"), (ours[1], "launch_ms")]
                rows.append(row + [f"{it.against(base, figure, operator.truediv):.2f}" for it, figure in figures])
        header = ["stack, driver kept", "no vkpick: ms", "KiB", "layer: start-up", "resident", "`run`: launch"]
        print_table("The distribution's drivers and Mesa's layer, beside 4 simulated GPUs", header, rows)

    def launch(self) -> None:
        vkpick = str(self.built / "vkpick")
        driver = self.simulated_driver(MACHINES["4 unlike"])
        rows = []
        for stack in self.prefixes:
            plain = self.environment(stack, XDG_DATA_DIRS="/usr/share", VK_ADD_DRIVER_FILES=driver)
            homes = {name: plain | {"HOME": str(self.scratch / f"launch-{stack}-{name}")} for name in ["none", "saved"]}
            for environment in homes.values():
                subprocess.run([vkpick, "install"], env=environment, capture_output=True, check=True)
            subprocess.run([vkpick, "use", "nvidia", "--exe", "true"], env=homes["saved"], capture_output=True, check=True)
            contenders = [
                Contender(homes["none"], [vkpick, "run"]),
                Contender(homes["none"], [vkpick, "run", "--use", "nvidia"]),
                Contender(homes["saved"], [vkpick, "run"]),
            ]
            for _ in range(WARM_UP + self.rounds):
                for contender in contenders:
                    start = time.perf_counter()
                    subprocess.run([*contender.launcher, "--", "/bin/true"], env=contender.environment, capture_output=True, check=True)
                    contender.samples.append({"ms": (time.perf_counter() - start) * 1e3})
            base, *choosing = contenders
            ratios = [f"{it.against(base, 'ms', operator.truediv):.2f}" for it in choosing]
            rows.append([stack, base.cell("ms", 1), *ratios])
        print_table("`vkpick run -- true`", ["stack", "choosing nothing, ms", "`--use`", "a saved choice"], rows)

    def many_drivers(self, count: int) -> Path:
        """A folder of drivers, each with one card."""
        for bus in range(count):
            card = f'{{ model = "a100", bus = {bus}, extension_count = 200 }}'
            library = self.write(f"{count} drivers/lib{bus}.so.toml", f"device = [{card}]").with_suffix("")
            shutil.copy(self.built / "examples/libsim_driver.so", library)
            driver = {"library_path": str(library), "api_version": "1.4.341"}
            self.write(f"{count} drivers/{bus}.json", json.dumps({"file_format_version": "1.0.0", "ICD": driver}))
        return self.scratch / f"{count} drivers"

    def driver_choice(self) -> None:
        settings = [f"prefer = '{bus:02x}:00.0'" for bus in range(8)]
        settings += ["limit = 1", "limit = 2", "order = 'power'", "insist = true"]
        sections = [f"[[app]]\nmatch.engine = 'engine {nth}'\n{setting}" for nth, setting in enumerate(settings)]
        # The new variable drops the filter once it is chosen, so that both contenders load every driver.
        job = json.dumps(json.loads(JOB) | {"query": "layers", "sets_later": [["VK_BENCH", "1"]]})
        rows = []
        for drivers, section_count in [(5, 12), (16, 12), (50, 0), (50, 4), (50, 12)]:
            lines = ["skip_drivers = true", "only = ['00:00.0', '01:00.0']", *sections[:section_count]]
            environment = self.environment(
                "system",
                XDG_DATA_DIRS=self.layer_folders()["vkpick"],
                VK_DRIVER_FILES=self.many_drivers(drivers),
                VKPICK_CONFIG=self.write("choice.toml", "\n".join(lines)),
            )
            command = [str(self.built / "vkpick"), "list", "-v"]
            listing = subprocess.run(command, env=environment, capture_output=True, check=True, text=True).stdout
            outcome = "past the bound" if "too long" in listing else f"{listing.count('is skipped')} skipped"
            off = Contender(environment | {"VKPICK_SKIP_DRIVERS": "0"}, job=job)
            on = Contender(environment, job=job)
            self.race({"off": off, "on": on}, max(self.rounds // 10, 5))
            added_ms = on.against(off, "start_up_us", operator.sub) / 1e3
            rows.append([str(drivers), str(section_count), outcome, f"{added_ms:+.1f}"])
        print_table("What choosing the drivers adds to a start", ["drivers", "sections", "outcome", "ms"], rows)

    def policies(self) -> None:
        def rules(count: int, rule: str) -> str:
            return f"deny = [{', '.join(repr(rule.format(n)) for n in range(count))}]"

        texts = {
            "empty": "",
            **{f"{count:,} names": rules(count, "card {}") for count in [100, 1000, 10_000]},
            **{f"{count:,} backtracking globs": rules(count, "*?" * 20 + "*{}!") for count in [100, 1000]},
            "10 misspelt features": f"features = {[f'shaderFlaot{n}' for n in range(10)]}",
            "the densest: 99,000 names": "deny = [" + "'z'," * 99_000 + "]",
            "the densest: 24,000 sections": "[[app]]\nmatch.exe='z'\nlimit=1\n" * 24_000,
            "refused: binary": "\0" * 2**20,
            "refused: nested": "deny = " + "[" * 10**6,
            "refused: too many items": "deny = [" + "1," * 500_000 + "]",
            "refused: over 1 MiB": " " * 2**24,
        }
        files = {name: self.write(f"policies/{index}", text) for index, (name, text) in enumerate(texts.items())}
        common = {
            "XDG_DATA_DIRS": self.layer_folders()["vkpick"],
            "VK_DRIVER_FILES": self.simulated_driver(MACHINES["4 unlike"]),
        }
        contenders = {name: Contender(self.environment("new", VKPICK_CONFIG=it, **common)) for name, it in files.items()}
        results = self.race(contenders, max(self.rounds // 10, 5))
        rows = [[name, it.cell("start_up_us"), it.cell("resident_kib")] for name, it in results.items()]
        print_table("Large and bad policies, on 4 devices", ["policy", "start-up, µs", "resident, KiB"], rows)

    def record(self) -> None:
        self.record_at_start_up()
        self.ps()

    def with_layer(self, stack: str, machine: str) -> dict[str, str]:
        driver = self.simulated_driver(MACHINES[machine])
        return self.environment(stack, XDG_DATA_DIRS=self.layer_folders()["vkpick"], VK_DRIVER_FILES=driver)

    def record_at_start_up(self) -> None:
        rows = []
        for stack in self.prefixes:
            for machine in ["4 unlike", "4 twins"]:
                environment = self.with_layer(stack, machine)
                # Both have a variable to parse. VKPICK_RECORD=1 would spare the layer its look at seccomp.
                off = Contender(environment | {"VKPICK_RECORD": "0"})
                on = Contender(environment | {"VKPICK_DEDUPE": "1"})
                self.race({"off": off, "on": on}, self.rounds * 5)
                added = [f"{on.against(off, figure, operator.sub):+,.0f}" for figure in ["start_up_us", "resident_kib"]]
                rows.append([f"{stack}, {machine}", off.cell("start_up_us"), *added])
        print_table("What the record adds to a start", ["stack, devices", "without, µs", "µs", "KiB"], rows)

    def time_ps(self, total: int, with_vulkan: int) -> str:
        environment = self.with_layer("new", "4 unlike")
        programs = [[str(self.built / "examples/headless"), WAITING_JOB]] * with_vulkan
        shells = [["/bin/sh", "-c", "echo holding; read -r _"]] * (total - with_vulkan)
        ps = Contender(environment)
        with crowd(programs, environment) as wanted, crowd(shells, environment):
            for _ in range(WARM_UP + max(self.rounds // 5, 9)):
                start = time.perf_counter()
                output = subprocess.run([self.built / "vkpick", "ps", "--json"], env=environment, capture_output=True, check=True)
                ps.samples.append({"ms": (time.perf_counter() - start) * 1e3})
        assert wanted <= {process["pid"] for process in json.loads(output.stdout)["processes"] if process["layer"]}
        return ps.cell("ms", 1)

    def ps(self) -> None:
        rows = [[f"{total:,}", self.time_ps(total, total // 100), self.time_ps(total, total)] for total in [100, 1000, 2000]]
        print_table("`vkpick ps --json`, in ms", ["processes", "1 in 100 uses Vulkan", "all do"], rows)

    def choices(self) -> None:
        environment = self.with_layer("new", "4 unlike")
        rows = []
        for count in [100, 1000, 4000]:
            row = [f"{count:,}"]
            for match in ['exe = "game{}"', 'env = {{ SteamAppId = "{}" }}']:
                section = '[[app]]\nmatch = {{ {} }}\nprefer = ["intel"]  # vkpick use\ninsist = true  # vkpick use\n'
                policy = self.write("choices.toml", "\n".join(section.format(match.format(n + 1)) for n in range(count)))
                listing = Contender(environment | {"VKPICK_CONFIG": str(policy)})
                for _ in range(WARM_UP + 5):
                    start = time.perf_counter()
                    output = subprocess.run([self.built / "vkpick", "use", "--json"], env=listing.environment, capture_output=True, check=True)
                    listing.samples.append({"ms": (time.perf_counter() - start) * 1e3})
                assert [bool(choice["gpu"]) for choice in json.loads(output.stdout)["choices"]] == [True] * count
                row.append(listing.cell("ms"))
            rows.append(row)
        print_table("Listing the saved choices, in ms", ["choices", "by --exe", "by --steam"], rows)


def main() -> None:
    parts = {
        "layers": Bench.layers,
        "no-query": Bench.no_query,
        "driver-choice": Bench.driver_choice,
        "skip-drivers": Bench.skip_drivers,
        "launch": Bench.launch,
        "policies": Bench.policies,
        "record": Bench.record,
        "choices": Bench.choices,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("built", type=Path, help="given by bench.sh")
    parser.add_argument("new_stack", type=Path, help="given by bench.sh")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--machines", nargs="+", choices=MACHINES, default=list(MACHINES))
    arguments = parser.parse_args()
    # The loader keeps every device's extensions on the stack while it sorts them.
    resource.setrlimit(resource.RLIMIT_STACK, (2**28, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.built, arguments.new_stack, Path(scratch), arguments.rounds, arguments.machines)
        for name, part in parts.items():
            if arguments.only in (None, name):
                part(bench)


if __name__ == "__main__":
    main()
