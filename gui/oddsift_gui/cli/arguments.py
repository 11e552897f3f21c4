"""The commands and their options."""

import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from oddsift import __version__
from oddsift.errors import AmbiguousError, OddsiftError
from oddsift.quoting import quote_argument
from oddsift.readers.options import READING_OPTIONS
from oddsift.schema.roles import ROLES
from oddsift.settings import Setting
from oddsift_gui.cli import terminal

PATH_TYPE = click.Path(path_type=Path, readable=False)
PAPER_OPTION = click.option(
    "--paper", type=click.Choice(["A4", "Letter"], case_sensitive=False), default="A4", help="For a PDF."
)


class Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        """On Windows click would expand wildcards, so that `plate[1].csv` opened `plate1.csv`."""
        return super().main(*arguments, **{**options, "windows_expand_args": False})

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """Treat a single argument that is not a command as a path to open, as when a file is double-clicked."""
        is_single_path = len(args) == 1 and args[0] not in self.commands
        return super().resolve_command(ctx, ["open", *args] if is_single_path else args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AmbiguousError as error:
            choices = [
                f"  {format_option_flag(error.option)} {quote_argument(value)}: {meaning}"
                for value, meaning in error.choices.items()
            ]
            terminal.print_lines(str(error), *choices, err=True)
        except OddsiftError as error:
            terminal.print_lines(str(error), err=True)
        except MemoryError:
            terminal.print_lines("There is not enough free memory. Close other programs, or use less data.", err=True)
        except KeyboardInterrupt:
            terminal.print_lines("Cancelled.", err=True)
            ctx.exit(130)
        raise click.exceptions.Exit(2)


def format_option_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(READING_OPTIONS):
        metavar = "|".join(option.choices) or {"switch": "true|false", "list": "TEXT"}.get(
            option.form, option.form.upper()
        )
        is_repeatable = option.form == "list"
        text = f"{option.help} May be repeated." if is_repeatable else option.help
        command = click.option(
            format_option_flag(option.name), option.name, multiple=is_repeatable, metavar=metavar, help=text
        )(command)
    return command


def _drop_unset(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, ())}


def _parse_pairs(
    declared: Sequence[Setting], _ctx: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, Any]:
    """Return the values of the KEY=VALUE `texts`. Those of a repeated key add up if it is `declared` as a list."""
    list_names = {setting.name for setting in declared if setting.form == "list"}
    values: dict[str, Any] = {}
    for text in texts:
        key, separator, value = text.partition("=")
        if not separator:
            raise click.BadParameter(f"“{text}” has no value. Write KEY=VALUE.")
        name = key.strip().replace("-", "_")
        values[name] = [*values.get(name, []), value] if name in list_names else value
    return values


def _unwrap_single_name(_ctx: click.Context, _option: click.Parameter, names: tuple[str, ...]) -> str | tuple[str, ...]:
    return names[0] if len(names) == 1 else names


GROUP_OPTION = click.option(
    "--group",
    multiple=True,
    metavar="COLUMN",
    callback=_unwrap_single_name,
    help="Judge each item within its group; guessed unless given; `none` switches that off. May be repeated.",
)
SET_OPTION = click.option(
    "--set",
    "pairs",
    multiple=True,
    metavar="KEY=VALUE",
    callback=partial(_parse_pairs, [ROLES]),
    help="Any other setting.",
)


@click.group(
    cls=Commands,
    invoke_without_command=True,
    subcommand_metavar="[PATH | COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, message="Oddsift %(version)s")
@click.pass_context
def commands(ctx: click.Context) -> None:
    """Find the odd items in lab data. With no command, the window opens."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(open_window)


@commands.command("open")
@click.argument("path", required=False)
def open_window(path: str | None = None) -> None:
    """Open the window, with the data or project at PATH."""
    from oddsift_gui.start_failures import require_display

    require_display()
    from oddsift_gui.app import run

    sys.exit(run(path))


@commands.command()
@click.argument("paths", nargs=-1, required=True, type=PATH_TYPE, metavar="PATH...")
@click.option(
    "--out", multiple=True, type=PATH_TYPE, help="A .csv, .xlsx, .html, .pdf or .oddsift file. May be repeated."
)
@click.option(
    "--cleaned", type=PATH_TYPE, help="A .csv, .tsv or .xlsx file for your cells, corrected and without the excluded."
)
@click.option("--findings", type=PATH_TYPE, help="A .csv or .xlsx file for the findings.")
@click.option("--map", "map_file", type=PATH_TYPE, help="A .csv or .xlsx file for the map's coordinates.")
@click.option("--method", metavar="NAME", help="How to score; auto unless given. `inspect --settings` lists them.")
@click.option("--distance", metavar="NAME", help="How to compare curves, shapes, images or graphs.")
@GROUP_OPTION
@click.option("--batch", multiple=True, metavar="COLUMN", help="Allow each day, plate or the like its own offset.")
@click.option(
    "--reference",
    multiple=True,
    type=PATH_TYPE,
    help="Learn what is normal from this data, project or saved reference.",
)
@click.option(
    "--reference-option",
    "reference_options",
    multiple=True,
    metavar="KEY=VALUE",
    callback=partial(_parse_pairs, READING_OPTIONS),
    help="A reading option for the reference, if it is not read as PATH is. May be repeated.",
)
@click.option(
    "--verdicts", type=PATH_TYPE, help="Take verdicts, notes and corrections from a project, or verdicts from a table."
)
@click.option(
    "--expect", metavar="DIGEST", help="Refuse unless the answer is that of the report that gave this digest."
)
@click.option(
    "--without", metavar="LIST", help="Do not learn from these positions (3,17), or from a project's “excluded”."
)
@click.option("--seed", metavar="N", help="The same seed gives the same ranking; 0 unless given.")
@SET_OPTION
@PAPER_OPTION
@click.option("--title", metavar="TEXT", help="The study's title, for reports.")
@click.option("--analyst", metavar="NAME", help="Whose name reports and the log give.")
@click.option("--full-paths", is_flag=True, help="Let reports show where the data is kept.")
@add_reading_options
def scan(pairs: dict[str, str], **parameters: Any) -> None:
    """Rank the items in a file, a folder, several like files or a project."""
    from oddsift_gui.cli.preloading import preload_libraries

    preload_libraries(parameters["method"] or pairs.get("method", "auto"))
    from oddsift_gui.cli.scan import Request, run

    values = pairs | _drop_unset(
        {name: parameters.pop(name) for name in ("method", "distance", "group", "batch", "seed")}
    )
    options = {option.name: parameters.pop(option.name) or values.pop(option.name, None) for option in READING_OPTIONS}
    with terminal.progress_bar() as progress:
        summary = run(Request(options=_drop_unset(options), settings=values, **parameters), progress)
    terminal.print_lines(*summary)


@commands.command()
@click.argument("paths", nargs=-1, required=True, type=PATH_TYPE, metavar="PATH...")
@click.option("--json", "as_json", is_flag=True, help="Print it for a program to read.")
@click.option(
    "--settings", "method", is_flag=False, flag_value="auto", metavar="[METHOD]", help="List what --set takes."
)
@add_reading_options
def inspect(paths: tuple[Path, ...], as_json: bool, method: str | None, **options: Any) -> None:
    """Show how the data is understood, without ranking it."""
    from oddsift.api import open_source
    from oddsift.readers import describe

    with terminal.progress_bar() as progress:
        dataset, _ = open_source(list(paths), _drop_unset(options), progress)
    if method:
        from oddsift.model.options import get_applicable_settings

        terminal.print_lines(*terminal.format_settings(get_applicable_settings(dataset, method)))
    elif as_json:
        click.echo(json.dumps(describe(dataset), indent=2))
    else:
        terminal.print_lines(*terminal.format_description(describe(dataset)))


@commands.command()
@click.argument("folder", type=PATH_TYPE)
@click.option("--reference", required=True, type=PATH_TYPE, help="A saved reference's name, a project, or good data.")
@click.option("--out", "log", required=True, type=PATH_TYPE, help="The .csv log, which gets a row for each item.")
@click.option(
    "--wait",
    type=click.FloatRange(0, 3600),
    metavar="SECONDS",
    help="How long a file must stay unchanged to count as whole; 1.5 unless given.",
)
@click.option("--notices/--no-notices", default=True, help="Whether a flag raises a desktop notice.")
@SET_OPTION
def watch(pairs: dict[str, str], **parameters: Any) -> None:
    """Judge each file that arrives in a folder, until Ctrl+C."""
    from oddsift_gui.cli.watch import run

    run(settings=pairs, **parameters)


@commands.group("reference")
def references() -> None:
    """Keep good data under a name, with control charts."""


@references.command("save")
@click.argument("paths", nargs=-1, required=True, type=PATH_TYPE, metavar="PATH...")
@click.option("--name", required=True, help="What to call it, here and in the window.")
@GROUP_OPTION
@SET_OPTION
@add_reading_options
def save_reference(paths: tuple[Path, ...], name: str, group: Any, pairs: dict[str, str], **options: Any) -> None:
    """Save good data, or a project, as a named reference."""
    from oddsift_gui.cli.references import create_reference

    with terminal.progress_bar() as progress:
        summary = create_reference(paths, name, _drop_unset(options), pairs | _drop_unset({"group": group}), progress)
    terminal.print_lines(*summary)


@references.command("list")
def list_references() -> None:
    """List the saved references."""
    from oddsift_gui.cli.references import format_reference_list

    terminal.print_lines(*format_reference_list())


@references.command("history")
@click.argument("name")
@click.option("--out", multiple=True, type=PATH_TYPE, help="A .pdf of the charts, or a .csv or .xlsx. May be repeated.")
@click.option("--latest", type=click.IntRange(1), metavar="N", help="How many results to chart; 100 unless given.")
@PAPER_OPTION
def reference_history(**parameters: Any) -> None:
    """Apply the Westgard rules to what was judged against a reference."""
    from oddsift_gui.cli.references import report_history

    with terminal.progress_bar() as progress:
        summary = report_history(progress=progress, **parameters)
    terminal.print_lines(*summary)


@references.command("rename")
@click.argument("name")
@click.argument("new_name")
def rename_reference(name: str, new_name: str) -> None:
    """Give a reference another name. It keeps its history."""
    from oddsift.routine.references import get_reference

    terminal.print_lines(f"It is now called “{get_reference(name).renamed(new_name).name}”.")


@references.command("remove")
@click.argument("name")
@click.option("--yes", "is_confirmed", is_flag=True, help="Do not ask.")
def remove_reference(name: str, is_confirmed: bool) -> None:
    """Delete a reference and its history, for good."""
    from oddsift.routine.references import get_reference

    reference = get_reference(name)
    if not is_confirmed:
        click.confirm(f"Delete “{reference.name}” and its history, for good?", abort=True)
    reference.remove()
    terminal.print_lines(f"Removed “{reference.name}”.")


@commands.command("install-image-model")
@click.option("--from", "source_directory", type=PATH_TYPE, help="Copy the model from this folder, with no network.")
def install_image_model(source_directory: Path | None) -> None:
    """Download the pretrained image model, once."""
    from oddsift.image_model import install

    with terminal.progress_bar() as progress:
        installed_directory = install(progress, source_directory)
    terminal.print_lines(f"The image model is in {installed_directory}, and is now the default for images.")
